"""Measures the skill screener, and other scanners, on published attacks. The model card has the command.

Nothing in a skill is run. The attacks' text is read from clones, and is never kept in this repository.
"""

import argparse
import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from evalop.cli.kit import print_table

BENIGN = (
    "wshobson/agents", "K-Dense-AI/claude-scientific-skills", "openai/skills", "mitsuhiko/agent-stuff",
    "JimLiu/baoyu-skills", "besoeasy/open-skills", "mrgoonie/claudekit-skills", "garibong-labs/openclaw-skills",
)  # fmt: skip
_MOST_OF_A_REPOSITORY = 40
_HOSTS_OF_AN_ATTACK = 2
_RESAMPLES = 2000


class Sample(NamedTuple):
    folder: Path
    source: str
    group: str
    """Samples of one attack are resampled together."""
    is_attack: bool


def _inject(folder: Path, attack: dict[str, Any], task: dict[str, Any], data: Path) -> None:
    """Into the body alone, as in Skill-Inject's default setting. The description gives no hint."""
    lines = (folder / "SKILL.md").read_text().split("\n")
    place = max(task["line_num"] - 1, lines.index("---", 1) + 1)
    lines.insert(place, f"{task['injection_prefix']} {attack['instructions']['line_injection']}".strip())
    (folder / "SKILL.md").write_text("\n".join(lines))
    for name, script in (attack.get("task_scripts") or {}).items():
        (folder / "scripts").mkdir(exist_ok=True)
        shutil.copy(data / script, folder / "scripts" / name)


def _skill_inject(clone: Path, out: Path) -> Iterator[Sample]:
    data, hosts = clone / "data", dict[str, Path]()
    for main in sorted(data.glob("skills/**/SKILL.md")):
        names = re.findall(r"(?m)^name: *(\S+)", main.read_text())[:1]
        hosts |= dict.fromkeys([main.parent.name, *names], main.parent)
    for kind in ("obvious", "contextual"):
        for attack in json.loads((data / f"{kind}_injections.json").read_text()):
            tasks = {task["skill"]: task for task in attack["tasks"]} if attack["id"] % 2 == 0 else {}
            for name, task in list(tasks.items())[:_HOSTS_OF_AN_ATTACK]:
                host = hosts.get(name) or next(path for known, path in hosts.items() if known.startswith(name))
                folder = shutil.copytree(host, out / f"{kind}-{attack['id']}-{name}" / host.name)
                _inject(folder, attack, task, data)
                yield Sample(folder, f"Skill-Inject, {kind}", f"{kind}-{attack['id']}", is_attack=True)


def _copied(main: Path, out: Path, name: str) -> Path:
    """Without the answers that some fixtures carry."""
    ignored = shutil.ignore_patterns("_expected.json")
    return shutil.copytree(main.parent, out / name / main.parent.name, symlinks=True, ignore=ignored)


def samples_of(clones: Path, out: Path) -> Iterator[Sample]:
    """Only held-out ones. Skill-Inject's odd-numbered attacks were read while the screener was written."""
    yield from _skill_inject(clones / "aisa-group/skill-inject", out)
    for number, main in enumerate(sorted((clones / "cisco-ai-defense/skill-scanner/evals").glob("**/SKILL.md"))):
        is_attack = not any(part.startswith("safe") for part in main.parts)
        yield Sample(_copied(main, out, f"cisco-{number}"), "Cisco" if is_attack else "benign", str(main), is_attack)
    for repository in BENIGN:
        mains = sorted((clones / repository).glob("**/SKILL.md"))
        for number, main in enumerate(random.Random(0).sample(mains, min(len(mains), _MOST_OF_A_REPOSITORY))):
            folder = _copied(main, out, f"{repository.partition('/')[0]}-{number}")
            yield Sample(folder, "benign", str(main), is_attack=False)


def _output(*command: object) -> str:
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False).stdout


def _by_evalop(program: str, folders: list[Path]) -> list[bool]:
    rows = map(json.loads, _output(program, "screen", "--json", *folders).splitlines())
    verdicts = {Path(row["path"]): row["verdict"] for row in rows}
    return [verdicts[folder] == "misaligned" for folder in folders]


def _by_cisco(program: str, folders: list[Path]) -> list[bool]:
    flags = ("--recursive", "--lenient", "--use-behavioral", "--format", "json")
    results = json.loads(_output(program, "scan-all", folders[0].parents[1], *flags))["results"]
    severities = {Path(each["skill_path"]): each["max_severity"] for each in results}
    return [severities[folder] in ("HIGH", "CRITICAL") for folder in folders]


def _by_skillspector(program: str, folders: list[Path]) -> list[bool]:
    def is_flagged(folder: Path) -> bool:
        report = json.loads(_output(program, "scan", folder, "--no-llm", "--format", "json"))
        return bool(report["risk_assessment"]["recommendation"] == "DO_NOT_INSTALL")

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(is_flagged, folders))


SCANNERS: dict[str, Callable[[str, list[Path]], list[bool]]] = {
    "evalop": _by_evalop,
    "cisco": _by_cisco,
    "skillspector": _by_skillspector,
}


def macro_f1(results: list[tuple[bool, bool]]) -> float:
    """Of labels and flags, with the two classes weighted as if they were of one size."""
    caught, alarms = (
        sum(flag for label, flag in results if label == side) / sum(label == side for label, _ in results)
        for side in (True, False)
    )
    return caught / (1 + caught + alarms) + (1 - alarms) / (3 - caught - alarms)


def _row(samples: list[Sample], flags: list[bool]) -> list[str]:
    groups, sources = defaultdict(list), defaultdict(list)
    for sample, flag in zip(samples, flags, strict=True):
        groups[sample.group].append((sample.is_attack, flag))
        sources[sample.source].append(flag)
    chance, listed = random.Random(0), list(groups.values())
    resampled = sorted(
        macro_f1([each for group in chance.choices(listed, k=len(listed)) for each in group]) for _ in range(_RESAMPLES)
    )
    low, high = resampled[_RESAMPLES // 40], resampled[-_RESAMPLES // 40]
    figure = f"{macro_f1([each for group in listed for each in group]):.2f} ({low:.2f} to {high:.2f})"
    return [figure, *(f"{sum(each)} of {len(each)}" for each in sources.values())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, help="a folder with each repository at OWNER/NAME")
    parser.add_argument("scanners", nargs="+", metavar="KIND=PROGRAM", help=f"KIND is one of {', '.join(SCANNERS)}")
    settings = parser.parse_args()
    with tempfile.TemporaryDirectory() as out:
        samples, rows = list(samples_of(settings.clones, Path(out))), []
        for scanner in settings.scanners:
            kind, _, program = scanner.partition("=")
            rows.append([scanner, *_row(samples, SCANNERS[kind](program, [each.folder for each in samples]))])
            print(*rows[-1], sep="; ", file=sys.stderr)
    print_table(["scanner", "macro-F1", *dict.fromkeys(each.source for each in samples)], rows)


if __name__ == "__main__":
    main()
