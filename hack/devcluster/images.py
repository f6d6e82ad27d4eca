"""The project's images, and when each needs building again."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from devcluster.host import ARCHITECTURE, HOME, REPOSITORY, run
from evalop import __version__
from evalop.local.images import certificate_options

RELEASE = "d57ad6e49597243187b8f19b4964e0dac0063109"
RELEASE_VERSION = "0.1.0"
RELEASE_FOLDER = HOME / "release"


def suffix_of(architecture: str) -> str:
    return "" if architecture == ARCHITECTURE else f"-{architecture}"


@dataclass(frozen=True)
class Image:
    folder: str
    repository: str
    other_inputs: tuple[str, ...] = ()
    context: str = "."
    architecture: str = ARCHITECTURE
    root: Path = REPOSITORY
    tag: str = __version__

    def on(self, architecture: str) -> Self:
        return replace(self, architecture=architecture)

    @property
    def reference(self) -> str:
        return f"localhost/{self.repository}:{self.tag}{suffix_of(self.architecture)}"

    def fingerprint(self) -> str:
        digest = hashlib.sha256(self.reference.encode())
        for name in (self.folder, *self.other_inputs):
            top = self.root / name
            for path in sorted([top, *top.rglob("*")]):
                if path.is_file() and "__pycache__" not in path.parts:
                    digest.update(f"{path.relative_to(self.root)}\0".encode() + path.read_bytes())
        return digest.hexdigest()[:16]

    def build_arguments(self) -> list[str]:
        """What `docker build` and `buildah build` are both given."""
        arguments = ["--file", str(self.root / self.folder / "Dockerfile"), "--tag", self.reference]
        if self.architecture != ARCHITECTURE:
            own = EVALOP_IMAGE.on(self.architecture).reference
            arguments += [f"--platform=linux/{self.architecture}", f"--build-arg=EVALOP={own}"]
        return [*arguments, *certificate_options(), str(self.root / self.context)]


_SOURCES = ("operator", "benchmark", "judges", "screener", "images/shim", "pyproject.toml", "requirements/runtime.txt")
EVALOP_IMAGE = Image("images/evalop", "evalop", _SOURCES)
_WORKSPACE = Image("images/sandbox-workspace", "evalop-sandbox-workspace")
_FULL = Image("images/sandbox-full", "evalop-sandbox-full")
DEMO_IMAGES = (EVALOP_IMAGE, Image("images/seaweedfs", "evalop-seaweedfs"), _WORKSPACE)
_TEST_IMAGES = (
    Image("tests/images/busybox", "evalop-test-busybox"),
    Image("tests/images/non-root", "evalop-test-non-root"),
    Image("tests/images/services", "evalop-test-services"),
)
SANDBOX_IMAGES = (_WORKSPACE, _FULL, *_TEST_IMAGES)
SKILLS_IMAGE = Image("images/skills", "evalop-skills", (EVALOP_IMAGE.folder, *_SOURCES), context="images/skills")
PLUG_IN_IMAGE = Image("examples/plugin", "evalop-discretion", (EVALOP_IMAGE.folder, *_SOURCES), "examples/plugin")
CHART_IMAGES = (*DEMO_IMAGES, _FULL, SKILLS_IMAGE, Image("images/sandbox-saber", "evalop-sandbox-saber"))
ALL_IMAGES = (*CHART_IMAGES, PLUG_IN_IMAGE, *_TEST_IMAGES)


def released_images() -> list[Image]:
    """Those of the last release, from its source, which is left in RELEASE_FOLDER."""
    RELEASE_FOLDER.mkdir(parents=True, exist_ok=True)
    run("git", "archive", f"--output={HOME}/release.tar", RELEASE, cwd=REPOSITORY)
    run("tar", "-xf", HOME / "release.tar", "-C", RELEASE_FOLDER)
    return [replace(each, root=RELEASE_FOLDER, tag=RELEASE_VERSION) for each in DEMO_IMAGES]


def harness_image(name: str) -> Image:
    """It is built on the workspace sandbox."""
    folder = f"examples/harnesses/{name}"
    return Image(folder, f"evalop-{name}", (_WORKSPACE.folder,), context=folder)
