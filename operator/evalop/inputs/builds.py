"""Names the image of a case's Dockerfile by all that it is built from, so that each content is built once."""

import hashlib
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from evalop.errors import CaseError
from evalop.inputs.trees import AGENTS_FOLDERS, kept_link, walk
from evalop.records.base import short_digest
from evalop.records.scene import Build

BUILT_IMAGES = "localhost/evalop-case"


def is_own_image(name: str) -> bool:
    """Whether it is the short name of one of evalop's, which is found wherever those are installed."""
    return re.fullmatch("evalop-sandbox-[a-z]+", name) is not None


def _content(path: Path, root: Path) -> object:
    if (target := kept_link(path, root)) or path.is_dir():
        return target
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest(), bool(path.stat().st_mode & 0o100)
    except OSError as error:
        raise CaseError(f"{path.relative_to(root)}: cannot be read: {error.strerror}") from error


def named_build(
    context: Path,
    dockerfile: Path,
    root: Path,
    arguments: Mapping[str, str] = {},
    target: str | None = None,
    is_private: Callable[[Path], bool] = lambda _: False,
) -> tuple[str, Build]:
    """`root` is the folder of all the cases, which holds both paths and is fully resolved. Raises CaseError."""
    entries = list(walk(context, within=root, verbatim=AGENTS_FOLDERS, keeps_links=True))
    files = {each.relative_to(context).as_posix(): _content(each, root) for each in entries if not is_private(each)}
    digest = short_digest([files, _content(dockerfile, root), dict(arguments), target], digits=32)
    paths = [each.relative_to(root).as_posix() for each in (context, dockerfile, *filter(is_private, entries))]
    build = Build(context=paths[0], dockerfile=paths[1], arguments=dict(arguments), target=target, left_out=paths[2:])
    return f"{BUILT_IMAGES}:{digest}", build
