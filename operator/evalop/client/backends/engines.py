"""The user's container engine, as the library's settings describe it."""

import logging
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from evalop.api.run import RunSpec
from evalop.client.event_loop import run_sync
from evalop.local.engine import Engine
from evalop.local.images import DEFAULT_BASE, Images

if TYPE_CHECKING:
    from evalop.local.case_images import Destination

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EngineSettings:
    engine: str | None
    base_image: str

    @classmethod
    def of(cls, engine: str | None, base_image: str | None) -> Self:
        base = base_image or os.environ.get("EVALOP_BASE_IMAGE") or DEFAULT_BASE
        return cls(engine or os.environ.get("EVALOP_ENGINE") or None, base)

    async def _find_images(self) -> Images:
        return Images(await Engine.find(self.engine), self.base_image, log.info)

    def indexed(self, archive: bytes, name: str, spec: RunSpec | None, to: "Destination | None") -> bytes:
        # Slow to import, and not needed to read results.
        from evalop.local.case_images import CaseImages

        return run_sync(CaseImages(self._find_images, to).indexed(archive, name, spec))
