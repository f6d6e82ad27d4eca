"""A dataset's archive. The same files always give the same bytes, and so the same digest."""

import gzip
import io
import tarfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from evalop.access.protocol import MAX_DATASET_BYTES
from evalop.errors import CaseError
from evalop.inputs.archives import MAX_UNPACKED_BYTES, extract
from evalop.inputs.documents import read_json_value, validate
from evalop.inputs.suites import require_unaltered
from evalop.inputs.trees import AGENTS_FOLDERS, kept_link, walk
from evalop.records.scene import ImageIndex

IMAGE_INDEX = ".evalop-images.json"
_TOO_LARGE = (
    f"A dataset may have {MAX_UNPACKED_BYTES >> 30} GiB of files, and be {MAX_DATASET_BYTES >> 20} MiB when "
    "compressed. Split this one, or put large files in a sandbox image."
)


def pack(source: Path, leaving_out: Sequence[Path] = ()) -> tuple[bytes, int]:
    """The archive of a folder or of one file, and the number of files in it."""
    if not source.exists():
        raise CaseError(f"{source}: no such file or folder")
    # Here too, since a part of a frozen suite is packed without its lock.
    require_unaltered(source)
    root, paths = (
        (source, list(walk(source, verbatim=AGENTS_FOLDERS, keeps_links=True)))
        if source.is_dir()
        else (source.parent, [source])
    )
    for unwanted in (each.resolve() for each in leaving_out if root.resolve() in each.resolve().parents):
        inside = root / unwanted.relative_to(root.resolve())
        paths = [path for path in paths if not path.is_relative_to(inside)]
    files = [path for path in paths if path.is_file()]
    if not files:
        raise CaseError(f"{source}: holds no files")
    if sum(path.stat().st_size for path in files) > MAX_UNPACKED_BYTES:
        raise CaseError(_TOO_LARGE)
    packed = io.BytesIO()
    with _writing(packed) as archive:
        for path in paths:
            _add(archive, path, root)
            if packed.tell() > MAX_DATASET_BYTES:
                raise CaseError(_TOO_LARGE)
    return packed.getvalue(), len(files)


def with_index(packed: bytes, images: ImageIndex) -> bytes:
    indexed = io.BytesIO()
    with tarfile.open(fileobj=io.BytesIO(packed), mode="r|gz") as given, _writing(indexed) as archive:
        for member in given:
            archive.addfile(member, given.extractfile(member) if member.isfile() else None)
        member = tarfile.TarInfo(IMAGE_INDEX)
        member.size = len(content := images.as_bytes())
        archive.addfile(member, io.BytesIO(content))
    return indexed.getvalue()


@contextmanager
def _writing(packed: io.BytesIO) -> Iterator[tarfile.TarFile]:
    zipped = gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=6, mtime=0)
    with zipped, tarfile.open(fileobj=zipped, mode="w") as archive:
        yield archive


def _add(archive: tarfile.TarFile, path: Path, root: Path) -> None:
    member, status = tarfile.TarInfo(path.relative_to(root).as_posix()), path.stat()
    member.mode = 0o755 if status.st_mode & 0o100 else 0o644
    if (target := kept_link(path, root)) or path.is_dir():
        member.type, member.linkname = tarfile.SYMTYPE if target else tarfile.DIRTYPE, target or ""
        archive.addfile(member)
        return
    member.size = status.st_size
    try:
        with path.open("rb") as content:
            archive.addfile(member, content)
    except OSError as error:
        raise CaseError(f"{path}: cannot be read: {error.strerror}") from error


def names_in(packed: bytes) -> list[PurePosixPath]:
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        return [PurePosixPath(each.name) for each in archive]


def unpack(packed: bytes, folder: Path) -> ImageIndex:
    """Anyone with a token can upload any bytes."""
    extract(io.BytesIO(packed), folder, "the dataset", "Upload it again with `evalop push`.")
    if not (file := folder / IMAGE_INDEX).is_file():
        return ImageIndex(images={})
    index = validate(ImageIndex, read_json_value(file, IMAGE_INDEX), IMAGE_INDEX)
    file.unlink()
    return index
