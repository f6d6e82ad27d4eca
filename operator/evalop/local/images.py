"""Provides the images of a local run: builds evalop's own from the recipes in the package, and pulls others."""

import contextlib
import dataclasses
import os
import shutil
import ssl
from collections.abc import Callable
from pathlib import Path

from evalop import __version__
from evalop.local.engine import Engine, EngineError
from evalop.records.base import short_digest

SHIM_FOLDER = "/.evalop"
SHIM = f"{SHIM_FOLDER}/shim"
DEFAULT_BASE = "debian:bookworm-slim"
_PACKAGE = Path(__file__).resolve().parents[1]
_IN_CHECKOUT = _PACKAGE.parents[1] / "images"
_RECIPES = _IN_CHECKOUT if _PACKAGE.parent.name == "operator" else _PACKAGE.with_name("evalop_images")


def bundled_image(name: str) -> str:
    return f"localhost/evalop-{name}:{__version__}"


def own_images() -> dict[str, str]:
    return {f"evalop-{each.name}": bundled_image(each.name) for each in _RECIPES.glob("sandbox-*")}


def certificate_options() -> list[str]:
    """Lets a build work on a network that inspects TLS."""
    bundle = os.environ.get("SSL_CERT_FILE") or ssl.get_default_verify_paths().cafile
    return ["--secret", f"id=ca-bundle,src={bundle}"] if bundle and Path(bundle).is_file() else []


class Images:
    def __init__(self, engine: Engine, base: str, tell: Callable[[str], None]) -> None:
        self.engine = engine
        self._base = base
        self.tell = tell
        sources = [path.read_text() for path in sorted((_RECIPES / "shim").iterdir())]
        self.shim_image = f"localhost/evalop-shim:{short_digest(sources)}"
        self.shim_volume = f"evalop-shim-{short_digest(sources)}"
        self.names_folder = ""
        """On the engine's machine. It holds the services' /etc/hosts and /etc/resolv.conf."""

    async def provide(self, image: str) -> str:
        """Returns its id."""
        if found := await self.find(image):
            return found
        if recipe := next((each for each in _RECIPES.glob("sandbox-*") if bundled_image(each.name) == image), None):
            await self._build(image, recipe)
        elif image.startswith("localhost/"):
            raise EngineError(
                f"{self.engine.name} has no image {image}. Build it: {self.engine.name} build -t {image} ."
            )
        else:
            self.tell(f"Pulling {image}.")
            await self.engine.run("pull", "--quiet", "--", image, seconds=None)
        return await self._id(image)

    async def provide_shim(self, *, for_scenes: bool = False) -> None:
        """In a volume, since an engine in a virtual machine cannot mount this machine's files."""
        image = self.shim_image
        if not await self.find(image):
            await self._build(image, _RECIPES / "shim")
        # An engine fills an empty volume from the image. The shim exits at once, since its input is closed.
        fill = ("run", "--rm", *self.engine.run_options(), f"--volume={self.shim_volume}:{SHIM_FOLDER}")
        try:
            await self.engine.run(*fill, image, SHIM, "--stdio")
        except EngineError:
            # crun, podman's default, refuses a machine that mounts both versions of cgroups.
            # Any other runtime may have been chosen for its isolation, and is never replaced.
            if self.engine.is_podman and shutil.which("runc") and await self.engine.runs_crun_here():
                self.engine = dataclasses.replace(self.engine, flags=("--runtime=runc",))
            # The volume may be what is damaged. One that is in use is not removed.
            with contextlib.suppress(EngineError):
                await self.engine.run("volume", "rm", self.shim_volume)
            await self.engine.run(*fill, image, SHIM, "--stdio")
        if for_scenes:
            names = f"{self.shim_volume}-names"
            await self.engine.run(*fill, f"--volume={names}:/names", image, SHIM, "--stdio")
            self.names_folder = await self.engine.run("volume", "inspect", "--format={{.Mountpoint}}", names)

    async def _id(self, image: str) -> str:
        found = await self.engine.run("image", "inspect", "--format={{.Id}}", "--", image)
        return f"sha256:{found.removeprefix('sha256:')}"

    async def find(self, image: str) -> str | None:
        try:
            return await self._id(image)
        except EngineError:
            return None

    async def _build(self, image: str, recipe: Path) -> None:
        self.tell(f"Building {image}. This is needed once, and may take a few minutes.")
        options = ["--network=host", f"--build-arg=BASE={self._base}", f"--tag={image}"]
        if "ca-bundle" in (recipe / "Dockerfile").read_text():
            options += certificate_options()
        try:
            await self.engine.run("build", *options, str(recipe), seconds=None)
        except EngineError as error:
            advice = f"It starts from {self._base}. If that cannot be pulled, name a Debian 12 image with --base-image."
            raise EngineError(f"{error}\n{advice}") from error
