"""Finds benchmarks by entry point, and checks what they load."""

import contextlib
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from importlib.metadata import entry_points
from pathlib import Path

from pydantic import JsonValue, ValidationError

from evalop.errors import CaseError, InputError, field_problems, suggestion
from evalop.inputs.archives import unpacked
from evalop.inputs.suites import require_unaltered
from evalop.plugins.benchmark import Benchmark
from evalop.records.case import Case

MAX_CASE_BYTES = 48 * 2**20
MAX_CASES = 200_000


class UnknownBenchmark(InputError):
    pass


def find_benchmark(name: str, options: Mapping[str, JsonValue] | None = None) -> Benchmark:
    installed = entry_points(group="evalop.benchmarks")
    if name not in installed.names:
        raise UnknownBenchmark(f"There is no benchmark {name!r}; {suggestion(name, installed.names)}")
    try:
        benchmark: Benchmark = installed[name].load()(options or {})
    except ValidationError as error:
        raise InputError("\n".join(f"benchmark.options.{problem}" for problem in field_problems(error))) from error
    return benchmark


def installed_benchmarks() -> Iterator[Benchmark]:
    """With their default options. One that has none is passed over."""
    for name in sorted(entry_points(group="evalop.benchmarks").names):
        with contextlib.suppress(InputError):
            yield find_benchmark(name)


def benchmark_for(
    name: str, options: Mapping[str, JsonValue] | None, agent: str, own: Mapping[str, JsonValue] | None
) -> Benchmark:
    """With an agent's own options over the run's."""
    allowed = find_benchmark(name, options).agent_options
    for unknown in (option for option in own or {} if option not in allowed):
        raise InputError(f"The agent {agent}: options: there is no {unknown!r}; {suggestion(unknown, allowed)}")
    try:
        return find_benchmark(name, {**(options or {}), **(own or {})})
    except InputError as error:
        raise InputError(f"The agent {agent}: {str(error).replace('benchmark.options.', 'options.')}") from error


def load_cases(benchmark: Benchmark, path: Path | None) -> list[Case]:
    """The cases at a path, or the starter cases, in the order of their ids."""
    path = path or benchmark.starter_cases
    if path is None:
        raise CaseError("This benchmark has no starter cases, so it needs a source.")
    if not path.exists():
        raise CaseError(f"{path}: no such file or folder")
    with tempfile.TemporaryDirectory() as scratch:
        opened = path if benchmark.reads_archives else unpacked(path, Path(scratch))
        require_unaltered(opened)
        return _checked(benchmark.load(opened))


def _checked(loaded: Iterable[Case]) -> list[Case]:
    cases: dict[str, Case] = {}
    problems = []
    for case in loaded:
        if case.id in cases:
            problems.append(f"{case.origin}: id: {case.id!r} is also the id of {cases[case.id].origin}; rename one")
        if len(case.as_bytes()) > MAX_CASE_BYTES:
            problems.append(f"{case.origin}: the case is over {MAX_CASE_BYTES >> 20} MiB; put large files in its image")
        cases[case.id] = case
        if len(cases) > MAX_CASES:
            raise CaseError(f"There are more than {MAX_CASES:,} cases; split them into several datasets.")
    if problems or not cases:
        raise CaseError(*problems or ["No cases were found."])
    return [cases[case_id] for case_id in sorted(cases)]
