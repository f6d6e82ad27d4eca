"""The library's entry point."""

import json
import logging
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any, Self

from evalop.api.hosts import checked_host
from evalop.api.source import DATASET_NAME
from evalop.api.status import RunStatus
from evalop.client.backends.base import Backend
from evalop.client.backends.engines import EngineSettings
from evalop.client.backends.local import LocalBackend, LocalRuns
from evalop.client.estimating import DEFAULT_SAMPLE, Estimate, estimates_of
from evalop.client.event_loop import run_sync
from evalop.client.importing import Imported, import_transcripts
from evalop.client.locating import locate
from evalop.client.runs import Run
from evalop.client.validation import CaseReport, validate_cases
from evalop.errors import InputError, NotFound, suggestion
from evalop.inputs.manifests import NAMESPACE, Manifests, read_manifests
from evalop.inputs.packing import pack
from evalop.plugins.registry import find_benchmark
from evalop.records.base import timestamp
from evalop.records.run import DatasetVersion
from evalop.results.catalogue import Listing, listing_of, run_ids, snapshots_of
from evalop.results.pruning import Needs, Rule, choose
from evalop.store.datasets import Datasets

DEFAULT_RESULTS = Path("evalop-results")
DEFAULT_SYSTEM_NAMESPACE = "evalop-system"
StrPath = str | os.PathLike[str]
Manifest = StrPath | Mapping[str, Any]
Overrides = Mapping[str, Any] | Sequence[str]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pruned:
    """What `Client.prune` chose."""

    names: list[str]
    """The runs or dataset versions that were deleted, or with `dry_run` would be."""
    kept: dict[str, str]
    """Those that matched but are still needed, each with the reason."""


def _as_json(value: Any) -> Any:
    """Converts the values that a parameter sweep may give: paths, decimals, and NumPy's numbers and arrays."""
    if isinstance(value, os.PathLike | Decimal):
        return str(value)
    if not hasattr(value, "tolist"):
        raise InputError(f"overrides: {value!r} cannot be written in a manifest. Give text, numbers, lists or dicts.")
    return value.tolist()


def _read(sources: Sequence[Manifest], overrides: Overrides) -> Manifests:
    if isinstance(overrides, Mapping):
        overrides = [
            f"{path}={json.dumps(value, ensure_ascii=False, default=_as_json)}" for path, value in overrides.items()
        ]
    changes = [overrides] if isinstance(overrides, str) else overrides
    return read_manifests([each if isinstance(each, Mapping) else Path(each).expanduser() for each in sources], changes)


def _hosts(given: Sequence[str] | None) -> list[str]:
    """Each string may hold several hosts, with commas or spaces between them."""
    given = os.environ.get("EVALOP_ALLOWED_HOSTS", "") if given is None else given
    try:
        return list(map(checked_host, (given if isinstance(given, str) else ",".join(given)).replace(",", " ").split()))
    except ValueError as error:
        raise InputError(f"Among the allowed hosts, {error}.") from error


def _needs(backend: Backend) -> Needs:
    live = [each for each in backend.resources() if not each.has_ended]
    runs = [each.spec.get(field) for each in live for field in ("tracesFrom", "resumeFrom")]
    runs += [gate.get("baseline") for each in live for gate in each.spec.get("gates", [])]
    datasets = (each.spec.get("benchmark", {}).get("source", {}).get("dataset") for each in live)
    return Needs({each.run for each in live}, list(filter(None, runs)), list(filter(None, datasets)))


class Client:
    """The runs and datasets of one namespace of a cluster. For this machine, use `Client.local`.

    It reads the kubeconfig when it first needs the cluster. `namespace` and `context` default to the kubeconfig's.
    `system_namespace` is where evalop is installed: by default `EVALOP_SYSTEM_NAMESPACE`, or `evalop-system`.
    Cases' Dockerfiles are built by `engine`, and sent to `registry`: by default `EVALOP_REGISTRY`.
    """

    def __init__(
        self,
        namespace: str | None = None,
        *,
        context: str | None = None,
        system_namespace: str | None = None,
        registry: str | None = None,
        engine: str | None = None,
        base_image: str | None = None,
    ) -> None:
        def connect(namespace: str | None) -> Backend:
            # The Kubernetes client takes a second to import, which a folder's reader should not pay.
            from evalop.client.backends.cluster import ClusterBackend
            from evalop.client.backends.kube import Cluster

            system = system_namespace or os.environ.get("EVALOP_SYSTEM_NAMESPACE") or DEFAULT_SYSTEM_NAMESPACE
            engines, destination = EngineSettings.of(engine, base_image), registry or os.environ.get("EVALOP_REGISTRY")
            return ClusterBackend(Cluster(context, namespace, system), engines, destination)

        if namespace and not re.fullmatch(NAMESPACE, namespace):
            raise InputError(f"{namespace!r} cannot name a namespace. Use lower-case letters, digits and '-'.")
        self._namespace, self._is_cluster = namespace, True
        self._connect: Callable[[str | None], Backend] = connect
        self._backends: dict[str | None, Backend] = {}

    @classmethod
    def local(
        cls,
        results: StrPath | None = None,
        *,
        namespace: str | None = None,
        engine: str | None = None,
        base_image: str | None = None,
        allowed_hosts: Sequence[str] | None = None,
    ) -> Self:
        """A client that runs on this machine, and stores in the folder `results`.

        `engine` is `podman` or `docker`, and `base_image` the Debian 12 image that sandboxes are built on.
        `allowed_hosts` are those that cases may ask to reach. The defaults come from `EVALOP_RESULTS`, `EVALOP_ENGINE`,
        `EVALOP_BASE_IMAGE` and `EVALOP_ALLOWED_HOSTS`, as the command's do.
        """
        folder = Path(results or os.environ.get("EVALOP_RESULTS") or DEFAULT_RESULTS).expanduser().resolve()
        client, started = cls(namespace), LocalRuns(EngineSettings.of(engine, base_image), _hosts(allowed_hosts))
        client._connect, client._is_cluster = lambda namespace: LocalBackend(folder, namespace, started), False
        return client

    def _backend(self, namespace: str | None = None) -> Backend:
        if (namespace := namespace or self._namespace) not in self._backends:
            self._backends[namespace] = self._connect(namespace)
        return self._backends[namespace]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __str__(self) -> str:
        return str(self._backend())

    def close(self) -> None:
        """Closes its connections, and stops its local runs. Submitting one of those again resumes it."""
        for backend in self._backends.values():
            backend.close()

    def check(self) -> None:
        """Raises unless runs can start: for want of a cluster, the right to use it, or a container engine."""
        self._backend().check()

    def push(self, name: str, path: StrPath) -> DatasetVersion:
        """Uploads a file or folder of cases as a dataset, and builds their Dockerfiles. Earlier versions are kept."""
        if not re.fullmatch(DATASET_NAME, name):
            raise InputError(
                f"{name!r} cannot name a dataset. Use up to 63 lower-case letters, digits, '-', '_' and '.'."
            )
        archive, files = pack(Path(path).expanduser())
        version = self._backend().push(name, archive)
        log.info("Pushed to %s. Files: %s; compressed: %s bytes.", self, files, f"{version.size:,}")
        return version

    def import_transcripts(
        self,
        name: str,
        *paths: StrPath,
        format: str | None = None,  # noqa: A002
        on_progress: Callable[[float, int], None] | None = None,
    ) -> Imported:
        """Stores other tools' transcripts as a run, with a trial for each. Importing again adds what is new.

        Each path is a file or a folder. `format` is told from each file unless it is given. `on_progress` gets the
        share of the files that has been read, and the number of transcripts so far.
        """
        given = [Path(each).expanduser() for each in paths]
        return import_transcripts(self._backend(), name, given, format, on_progress or (lambda *_: None))

    def _submit(self, manifests: Manifests, cases: StrPath | None, replace: bool = False) -> Iterator[Run]:
        named = set(filter(None, [self._namespace, *(each.metadata.get("namespace") for each in manifests.runs)]))
        if len(named) > 1 and (self._is_cluster or self._namespace):
            raise InputError(
                f"The runs and --namespace name several namespaces: {', '.join(sorted(named))}. Choose one."
            )
        backend = self._backend(named.pop() if len(named) == 1 else None)
        return (
            Run(each, backend)
            for each in backend.submit(manifests, Path(cases).expanduser() if cases else None, replace=replace)
        )

    def submit(
        self, *manifests: Manifest, overrides: Overrides = (), cases: StrPath | None = None, replace: bool = False
    ) -> Run:
        """Starts the one run in these manifests, with their endpoints and Secrets, and returns at once.

        Each manifest is a file or a mapping. `overrides` changes fields as `--set` does, such as `{"epochs": 3}`.
        `cases` is a file or folder to use as the run's source. `replace` deletes a cluster's run of the same name
        first, and locally starts over in place of resuming.
        """
        if len((read := _read(manifests, overrides)).runs) > 1:
            raise InputError(f"The manifests hold {len(read.runs)} runs. Use submit_each.")
        return next(self._submit(read, cases, replace))

    def submit_each(
        self, *manifests: Manifest, overrides: Overrides = (), cases: StrPath | None = None, replace: bool = False
    ) -> Iterator[Run]:
        """Like `submit`, for several runs. Each starts when the iterator reaches it.

        Locally, it also waits until the run before it has ended.
        """
        return self._submit(_read(manifests, overrides), cases, replace)

    def estimate(
        self,
        *manifests: Manifest,
        overrides: Overrides = (),
        cases: StrPath | None = None,
        sample: int = DEFAULT_SAMPLE,
        on_status: Callable[[RunStatus], None] | None = None,
    ) -> list[Estimate]:
        """Runs `sample` random cases of each run once, and estimates the whole run's tokens, dollars and hours.

        The sample calls the models, and is stored as a run of its own.
        """

        def submit(sampled: Manifests, source: Path | None) -> Iterator[Run]:
            # A sample that was resumed would seem to take no time.
            return self._submit(sampled, source, replace=not self._is_cluster)

        source = Path(cases) if cases else None
        return list(estimates_of(submit, _read(manifests, overrides), source, sample, on_status))

    def get(self, reference: StrPath) -> Run:
        """A run by `NAME`, `NAME@UID`, `s3://` address or folder. Of several with one name, it gives the latest."""
        return locate(os.fspath(reference), self._backend, is_cluster=self._is_cluster)

    def attach(self, name: str) -> Run:
        """Like `get`, but only for a run that has an EvaluationRun on the cluster, or is in progress locally."""
        runs = [each.run for each in self._backend().resources()]
        if not (found := [each for each in runs if each.is_named(name)]):
            advice = suggestion(name, (each.name for each in runs))
            raise NotFound(f"There is no run {name!r} in {self} ({advice}). For a deleted one, use results.")
        return Run(found[0], self._backend())

    def runs(self) -> list[Listing]:
        """The stored runs in brief, the oldest first. Runs whose resources were deleted are among them."""
        backend = self._backend()
        store, phases = backend.store, {each.run: each.phase for each in backend.resources()}
        snapshots, damaged = run_sync(snapshots_of(store, run_sync(run_ids(store, backend.namespace))))
        for run, error in damaged.items():
            log.warning("%s To delete it: evalop prune %s", error, run.reference)
        return [run_sync(listing_of(store, it)).model_copy(update={"phase": phases.get(it.run)}) for it in snapshots]

    def datasets(self) -> list[DatasetVersion]:
        """Every version of every dataset, with the latest of each name last."""
        return run_sync(Datasets(self._backend().store, self._backend().namespace).versions())

    def prune(
        self,
        *names: str,
        older_than: timedelta | None = None,
        keep: int | None = None,
        datasets: bool = False,
        dry_run: bool = False,
        confirm: Callable[[list[str]], bool] | None = None,
    ) -> Pruned:
        """Deletes stored runs with their resources, or with `datasets` versions of datasets.

        A name is `NAME@UID`, or `NAME` with any `*`. `keep` spares the latest so many. What is still needed is kept.
        `confirm` is shown the names first, and nothing is deleted unless it returns true.
        """
        if not names and older_than is None and keep is None:
            raise InputError("Say what to delete: by name, with --older-than, or with --keep.")
        if (keep or 0) < 0 or (older_than is not None and older_than <= timedelta(0)):
            raise InputError("`keep` must be 0 or more, and `older_than` more than 0.")
        for name in (each for each in names if not re.fullmatch(r"[-\w.*?]+(@(sha256:)?[-0-9a-f]+)?", each)):
            raise InputError(
                f"{name}: give a name, as `evalop list` shows it. For a folder, add --local --results FOLDER."
            )
        before = timestamp(time.time() - older_than.total_seconds()) if older_than else None
        backend, rule = self._backend(), Rule(names, before, keep or 0, datasets)
        chosen = run_sync(choose(backend.store, backend.namespace, rule, _needs(backend)))
        for name, reason in chosen.spared.items():
            log.info("Keeping %s: %s.", name, reason)
        doomed = [each.short for each in chosen.runs] + [each.short for each in chosen.datasets]
        if not dry_run:
            if doomed and confirm and not confirm(doomed):
                return Pruned([], chosen.spared)
            for run in (*chosen.runs, *chosen.remains):
                backend.delete_run(run)
            for version in chosen.datasets:
                backend.delete_dataset(version)
        return Pruned(doomed, chosen.spared)

    def validate(
        self,
        benchmark: str,
        path: StrPath | None = None,
        *,
        like: Manifest | None = None,
        on_status: Callable[[RunStatus], None] | None = None,
    ) -> list[CaseReport]:
        """Checks that cases are sound, by replaying their reference paths in sandboxes and looking for leaks.

        With no `path` it takes the starter cases. `like` is a manifest whose judges, sandbox and options to use.
        """
        manifests = _read([like], ()) if like else None
        chosen = manifests.runs[0].spec.benchmark if manifests else None
        if chosen and chosen.name != benchmark:
            raise InputError(f"{like}: is a run of {chosen.name}, and not of {benchmark}.")
        plugin = find_benchmark(benchmark, chosen.options if chosen else None)
        return validate_cases(
            self._submit, benchmark, plugin, Path(path).expanduser() if path else None, manifests, on_status
        )
