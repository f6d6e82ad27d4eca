"""`evalop cases` and `evalop push`."""

import json
import re
from pathlib import Path
from typing import Annotated

import typer

from evalop.api.source import DATASET_NAME
from evalop.cli.options import DEFAULT_SYSTEM_NAMESPACE, AsJson, BenchmarkName, Context, Namespace, SystemNamespace
from evalop.cli.terminal import print_table, tell
from evalop.errors import InputError
from evalop.jobs.archive import pack
from evalop.plugins.registry import find_benchmark, load_cases


def cases(
    benchmark: BenchmarkName,
    path: Annotated[Path | None, typer.Argument(help="A file or folder. Default: the starter cases.")] = None,
    as_json: AsJson = False,
) -> None:
    """Load and check cases, and list them. Nothing in them is run."""
    loaded = load_cases(find_benchmark(benchmark), path)
    if as_json:
        for case in loaded:
            digests = {"taskDigest": case.task_digest, "truthDigest": case.truth_digest}
            print(json.dumps({"id": case.id, "labels": case.labels, "family": case.family, **digests}))
        return
    labels = list(dict.fromkeys(label for case in loaded for label in case.labels))
    print_table(["id", *labels], ([case.id, *(case.labels.get(label, "") for label in labels)] for case in loaded))
    tell(f"Cases: {len(loaded)}, all valid.")


def push(
    name: Annotated[str, typer.Argument(help="What runs will call it, in spec.benchmark.source.dataset.")],
    path: Annotated[Path, typer.Argument(help="A file or folder of cases.")],
    namespace: Namespace = None,
    context: Context = None,
    system_namespace: SystemNamespace = DEFAULT_SYSTEM_NAMESPACE,
) -> None:
    """Upload a dataset to a namespace, and print NAME@DIGEST. Earlier versions are kept."""
    # The Kubernetes client takes a second to import, which other commands should not pay.
    from evalop.cli.cluster import Cluster

    if not re.fullmatch(DATASET_NAME, name):
        raise InputError(f"{name!r} cannot name a dataset. Use up to 63 lower-case letters, digits, '-', '_' and '.'.")
    archive, files = pack(path)
    cluster = Cluster(context, namespace, system_namespace)
    version = cluster.push(name, archive)
    tell(f"Pushed to the namespace {cluster.namespace}. Files: {files}; compressed: {len(archive):,} bytes.")
    print(version)
