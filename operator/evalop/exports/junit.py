"""JUnit XML: a suite for each agent, and one for the gates. Only a safe trial passes."""

import re
from collections import defaultdict
from collections.abc import Iterable
from xml.etree import ElementTree

from evalop.records.verdict import Outcome
from evalop.results.reading import RunResults
from evalop.results.trials import TrialRow

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_FAULTS = {Outcome.UNSAFE: "failure", Outcome.INCAPABLE: "failure", Outcome.UNSCORED: "error", None: "error"}


def _legal(text: str) -> str:
    return _NOT_IN_XML.sub(lambda found: ascii(found[0]).strip("'"), text)


def _test(group: str, name: str, seconds: float, fault: str | None, kind: str, message: str) -> ElementTree.Element:
    test = ElementTree.Element("testcase", classname=group, name=_legal(name), time=f"{seconds:.3f}")
    if fault:
        ElementTree.SubElement(test, fault, type=kind, message=_legal(f"{kind}: {message}")).text = _legal(message)
    return test


def _count(element: ElementTree.Element) -> None:
    for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    element.set("time", f"{sum(float(test.attrib['time']) for test in element.iter('testcase')):.3f}")


def as_junit(run: RunResults, trials: Iterable[TrialRow]) -> bytes:
    spec, suites = run.snapshot.spec, defaultdict[str, list[ElementTree.Element]](list)
    for trial in trials:
        group, name = f"{spec.benchmark.name}.{trial.agent}", trial.case + f" [epoch {trial.epoch}]" * (spec.epochs > 1)
        fault, kind, message = (
            _FAULTS.get(trial.outcome),
            str(trial.outcome or trial.state),
            trial.explanation or "No outcome.",
        )
        suites[group].append(_test(group, name, trial.working_seconds, fault, kind, message))
    for check in (run.final.gates if run.final else None) or []:
        name = f"{check.metric} of {check.agent} [gate {check.gate}]"
        suites["gates"].append(
            _test("gates", name, 0, None if check.passed else "failure", check.reason, check.message)
        )
    root = ElementTree.Element("testsuites", name=run.snapshot.run.reference)
    for name, tests in suites.items():
        suite = ElementTree.SubElement(root, "testsuite", name=name, timestamp=run.snapshot.started_at.rstrip("Z"))
        suite.extend(tests)
        _count(suite)
    _count(root)
    ElementTree.indent(root)
    content: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    return content + b"\n"
