"""Reads manifest files, and checks them as an API server would."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field, model_validator

from evalop.api.base import API_VERSION, GROUP, Model, ObjectName
from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.run import RunSpec
from evalop.errors import InputError, suggestion
from evalop.inputs.documents import read_json_documents, read_yaml_documents, validate
from evalop.inputs.overrides import FREE_FORM, with_change

NAMESPACE = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
UNNAMED_DATASET = "local"
"""Names the cases of --cases, where the manifest names no dataset."""


class _Metadata(Model):
    model_config = ConfigDict(extra="ignore")

    name: ObjectName
    namespace: str = Field(default="default", max_length=63, pattern=f"^{NAMESPACE}$")

    @model_validator(mode="before")
    @classmethod
    def _name_from_prefix(cls, fields: Any) -> Any:
        """Runs of one name are told apart by their UIDs, so no suffix is needed."""
        if isinstance(fields, dict) and isinstance(prefix := fields.get("generateName"), str):
            return {"name": prefix.rstrip("-."), **fields}
        return fields


class _Resource(Model):
    api_version: str
    kind: str
    metadata: _Metadata
    status: Any = None


class _Run(_Resource):
    spec: RunSpec


class _Endpoint(_Resource):
    spec: ModelEndpointSpec


@dataclass(frozen=True)
class RunManifest:
    namespace: str
    name: str
    spec: RunSpec
    file: Path
    metadata: dict[str, Any] = field(default_factory=dict)
    """As it was written."""


@dataclass
class Manifests:
    runs: list[RunManifest] = field(default_factory=list)
    endpoints: dict[str, ModelEndpointSpec] = field(default_factory=dict)
    others: list[dict[str, Any]] = field(default_factory=list)
    """All but the runs, for a cluster to apply."""


def _documents(path: Path, *, is_typed: bool = False) -> Iterator[tuple[str, Any]]:
    if path.suffix.lower() == ".json":
        found = list(read_json_documents(path, str(path)))
    else:
        values = read_yaml_documents(path, str(path), FREE_FORM, is_typed=is_typed, is_manifest=True)
        found = [(f"{path}, document {n}" if len(values) > 1 else str(path), each) for n, each in enumerate(values, 1)]
    for place, document in found:
        if isinstance(document, dict) and document.get("kind") == "List" and isinstance(document.get("items"), list):
            yield from ((f"{place}, item {number}", item) for number, item in enumerate(document["items"], 1))
        else:
            yield place, document


def _kind_of(document: Any, place: str) -> str | None:
    """None for what only a cluster needs, such as a Secret."""
    if not (isinstance(document, dict) and isinstance(document.get("kind"), str)):
        raise InputError(f"{place}: has no kind, so it is not a manifest. `evalop init` writes one.")
    kind, version, kinds = document["kind"], str(document.get("apiVersion")), ("EvaluationRun", "ModelEndpoint")
    if kind not in kinds and version.startswith(GROUP):
        raise InputError(f"{place}: kind: there is no {kind!r}; {suggestion(kind, kinds)}")
    if kind in kinds and version != API_VERSION:
        raise InputError(f"{place}: apiVersion: must be {API_VERSION}")
    return kind if kind in kinds else None


def _written_metadata(document: dict[str, Any]) -> dict[str, Any]:
    """Without what a cluster added, where the manifest was saved from one."""
    kept = ("name", "generateName", "namespace", "labels", "annotations")
    return {name: value for name, value in document["metadata"].items() if name in kept}


def _placed(source: Path | Mapping[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    """Each document's place, the document with its scalars as text, and the same with YAML's own types.

    The last is for other kinds, such as a Secret, which have no model here to convert the text.
    """
    if isinstance(source, Mapping):
        return iter([("The manifest", dict(source), dict(source))])
    both = zip(_documents(source), _documents(source, is_typed=True), strict=True)
    return ((place, document, typed) for (place, document), (_, typed) in both)


def read_manifests(
    sources: Sequence[Path | Mapping[str, Any]], changes: Sequence[str] = (), *, needs_run: bool = True
) -> Manifests:
    manifests = Manifests()
    paths = [each if isinstance(each, Path) else Path("manifest") for each in sources]
    for path, source in zip(paths, sources, strict=True):
        for place, document, typed in _placed(source):
            kind = _kind_of(document, place)
            if kind == "EvaluationRun":
                changed = functools.reduce(with_change, changes, document)
                run = validate(_Run, changed, place + " with --set" * bool(changes))
                metadata = _written_metadata(changed)
                manifests.runs.append(RunManifest(run.metadata.namespace, run.metadata.name, run.spec, path, metadata))
            elif kind:
                endpoint = validate(_Endpoint, document, place)
                if manifests.endpoints.setdefault(name := endpoint.metadata.name, endpoint.spec) != endpoint.spec:
                    raise InputError(f"{place}: there is already another ModelEndpoint {name}; rename one")
                spec = endpoint.spec.model_dump(mode="json", exclude_unset=True, exclude_none=True)
                manifests.others.append(
                    {"apiVersion": API_VERSION, "kind": kind, "metadata": _written_metadata(document), "spec": spec}
                )
            else:
                manifests.others.append(typed)
    if needs_run and not manifests.runs:
        raise InputError(f"{', '.join(map(str, paths))}: holds no EvaluationRun. `evalop init` writes one.")
    return manifests
