"""One revision of a dataset on the Hugging Face Hub."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

import huggingface_hub
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.hf_api import RepoFile
from huggingface_hub.utils.tqdm import disable_progress_bars

from evalop.api.source import HuggingFaceSource
from evalop.inputs.archives import MAX_UNPACKED_BYTES
from evalop.sources.faults import BadSource, SourceUnreachable, refusal

_AT_ONCE = 8


def _fetch(source: HuggingFaceSource, within: str, key: str | None, folder: Path) -> str:
    hub = huggingface_hub.HfApi(source.endpoint.rstrip("/"), token=key or False)
    info = hub.dataset_info(source.dataset, revision=source.revision, timeout=60)
    # The list of files in that answer is cut short for a large repository.
    tree = hub.list_repo_tree(source.dataset, repo_type="dataset", revision=info.sha, recursive=True)
    files = [it for it in tree if isinstance(it, RepoFile) and PurePosixPath(it.path).is_relative_to(within)]
    if sum(each.size for each in files) > MAX_UNPACKED_BYTES:
        raise BadSource(f"{source.dataset} is over {MAX_UNPACKED_BYTES >> 30} GiB. Choose a part with source.path.")
    if strays := [name for each in files if (name := each.path).startswith("/") or ".." in name.split("/")]:
        raise BadSource(f"{source.dataset} lists the file {strays[0]!r}, which is outside it.")

    def download(name: str) -> None:
        cache = folder.with_name(".hub")
        hub.hf_hub_download(
            source.dataset, name, repo_type="dataset", revision=info.sha, local_dir=folder, cache_dir=cache
        )

    with ThreadPoolExecutor(_AT_ONCE) as threads:
        list(threads.map(download, (each.path for each in files)))
    shutil.rmtree(folder / ".cache/huggingface", ignore_errors=True)
    if (folder / ".cache").is_dir() and not any((folder / ".cache").iterdir()):
        (folder / ".cache").rmdir()
    return str(info.sha)


def fetch_from_hub(source: HuggingFaceSource, within: str, key: str | None, folder: Path) -> str:
    """Only the files under one path. Returns the commit."""
    disable_progress_bars()
    # Its client keeps the proxy settings with which it was made.
    huggingface_hub.close_session()
    try:
        return _fetch(source, within, key, folder)
    except HfHubHTTPError as error:
        raise refusal(f"{source.dataset} at {source.revision}", error.response.status_code) from None
    except BadSource:
        raise
    except Exception as error:
        # The library lets its HTTP client's own errors through, and has changed that client before.
        raise SourceUnreachable(f"{source.dataset} cannot be fetched from {source.endpoint}: {error}") from error
    finally:
        huggingface_hub.close_session()
