"""Where a run's cases come from."""

from typing import Annotated

from pydantic import ConfigDict, Field

from evalop.api.base import GROUP, Model, ObjectName, Rule, enforcing, rules, text
from evalop.api.endpoint import SecretKeyRef

DATASET_NAME = r"[a-z0-9][-a-z0-9._]{0,62}"
# Not a model key's annotation, since this key is handed to a Job and those never are.
SOURCE_URL_ANNOTATION = f"{GROUP}/source-url"
KINDS = ("dataset", "git", "huggingFace", "url", "configMap", "volumeClaim")
Url = Annotated[str, text(2048), Field(pattern=r"^https?://[^/?#@\s]+(/[^#\s]*)?$")]
Revision = Annotated[str, text(256), Field(pattern=r"^[A-Za-z0-9_][-A-Za-z0-9_./+]*$")]


class GitSource(Model):
    url: Url = Field(description="The repository, over HTTPS or HTTP, with no credentials.")
    revision: Revision = Field(default="HEAD", description="A branch, a tag, or a commit's whole id.")


class HuggingFaceSource(Model):
    dataset: Annotated[str, text(200)] = Field(
        pattern=r"^[-A-Za-z0-9_.]+/[-A-Za-z0-9_.]+$", description="As OWNER/NAME."
    )
    revision: Revision = Field(default="main", description="A branch, a tag or a commit.")
    endpoint: Url = Field(default="https://huggingface.co", description="The Hub, or a mirror of it.")


class InNamespace(Model):
    name: ObjectName = Field(description="Its name, in the run's namespace.")


_RULES = (
    Rule(
        f"[{', '.join(f'has(self.{kind})' for kind in KINDS)}].exists_one(given, given)",
        f"give exactly one of {', '.join(KINDS)}",
        lambda it: len(it.as_data().keys() & KINDS) == 1,
    ),
    Rule("has(self.url) == has(self.sha256)", "url and sha256 go together", lambda it: bool(it.url) == bool(it.sha256)),
    Rule(
        "!has(self.credentialsSecretRef) || has(self.git) || has(self.huggingFace) || has(self.url)",
        "only git, huggingFace and url take credentials",
        lambda it: not it.credentials_secret_ref or it.address,
    ),
    Rule(
        "!has(self.path) || !(self.path.startsWith('/') || self.path.matches('(^|/)[.][.](/|$)'))",
        "path must lie within the source",
        lambda it: not it.path or not (it.path.startswith("/") or ".." in it.path.split("/")),
    ),
)


class Source(Model):
    model_config = ConfigDict(json_schema_extra=rules(*_RULES))
    _obeys_rules = enforcing(_RULES)

    dataset: Annotated[str, text(140)] | None = Field(
        default=None,
        pattern=f"^{DATASET_NAME}(@(sha256:)?[0-9a-f]{{8,64}})?$",
        description="A dataset uploaded to this namespace with `evalop push`: NAME for its latest version, "
        "or NAME@DIGEST for one version, by 8 or more digits of its digest.",
    )
    git: GitSource | None = Field(default=None, description="A git repository.")
    hugging_face: HuggingFaceSource | None = Field(default=None, description="A dataset on the Hugging Face Hub.")
    url: Url | None = Field(default=None, description="A file of cases, or a zip or tar archive of them.")
    sha256: Annotated[str, text(64)] | None = Field(
        default=None, pattern="^[0-9a-fA-F]{64}$", description="The checksum of what is at the url."
    )
    config_map: InNamespace | None = Field(default=None, description="A ConfigMap whose keys are the files.")
    volume_claim: InNamespace | None = Field(default=None, description="A PersistentVolumeClaim, mounted read-only.")
    path: Annotated[str, text(1024)] | None = Field(default=None, description="The folder or file within the source.")
    credentials_secret_ref: SecretKeyRef | None = Field(
        default=None, description=f"A token, or USER:PASSWORD. The Secret needs the annotation {SOURCE_URL_ANNOTATION}."
    )

    @property
    def kind(self) -> str:
        return next(kind for kind in KINDS if kind in self.as_data())

    @property
    def address(self) -> str | None:
        """The URL, if the source is fetched over the network."""
        if hub := self.hugging_face:
            return f"{hub.endpoint.rstrip('/')}/datasets/{hub.dataset}"
        return self.git.url if self.git else self.url
