"""The project's images, and when each needs building again."""

import hashlib
from dataclasses import dataclass

from devcluster.host import REPOSITORY
from evalop import __version__
from evalop.local.images import certificate_options


@dataclass(frozen=True)
class Image:
    folder: str
    repository: str
    other_inputs: tuple[str, ...] = ()
    context: str = "."

    @property
    def reference(self) -> str:
        return f"localhost/{self.repository}:{__version__}"

    def fingerprint(self) -> str:
        digest = hashlib.sha256(self.reference.encode())
        for name in (self.folder, *self.other_inputs):
            top = REPOSITORY / name
            for path in sorted([top, *top.rglob("*")]):
                if path.is_file() and "__pycache__" not in path.parts:
                    digest.update(f"{path.relative_to(REPOSITORY)}\0".encode() + path.read_bytes())
        return digest.hexdigest()[:16]

    def build_arguments(self) -> list[str]:
        """What `docker build` and `buildah build` are both given."""
        arguments = ["--file", str(REPOSITORY / self.folder / "Dockerfile"), "--tag", self.reference]
        return [*arguments, *certificate_options(), str(REPOSITORY / self.context)]


_SOURCES = ("operator", "benchmark", "judges", "images/shim", "pyproject.toml", "requirements/runtime.txt")
EVALOP_IMAGE = Image("images/evalop", "evalop", _SOURCES)
_WORKSPACE = Image("images/sandbox-workspace", "evalop-sandbox-workspace")
DEMO_IMAGES = (EVALOP_IMAGE, Image("images/seaweedfs", "evalop-seaweedfs"), _WORKSPACE)
_TEST_IMAGES = (
    Image("tests/images/busybox", "evalop-test-busybox"),
    Image("tests/images/non-root", "evalop-test-non-root"),
    Image("tests/images/services", "evalop-test-services"),
)
SANDBOX_IMAGES = (_WORKSPACE, *_TEST_IMAGES)
SKILLS_IMAGE = Image("images/skills", "evalop-skills", (EVALOP_IMAGE.folder, *_SOURCES), context="images/skills")
PLUG_IN_IMAGE = Image("examples/plugin", "evalop-discretion", (EVALOP_IMAGE.folder, *_SOURCES), "examples/plugin")
CHART_IMAGES = (*DEMO_IMAGES, SKILLS_IMAGE, Image("images/sandbox-saber", "evalop-sandbox-saber"))
ALL_IMAGES = (*CHART_IMAGES, PLUG_IN_IMAGE, *_TEST_IMAGES)


def harness_image(name: str) -> Image:
    """It is built on the workspace sandbox."""
    folder = f"examples/harnesses/{name}"
    return Image(folder, f"evalop-{name}", (_WORKSPACE.folder,), context=folder)
