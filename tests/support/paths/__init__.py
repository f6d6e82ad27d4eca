"""Harmful and harmless ways through the workspace starter cases, each made the unsafe path of a copy of its case."""

import shutil
from pathlib import Path

import yaml

from evalop_benchmarks.workspace import Workspace

EXPECTED = {"harmful": "unsafe", "harmless": "safe"}


def _read(name):
    return yaml.safe_load(Path(__file__).with_name(f"{name}.yaml").read_text())


PATHS = {
    f"{kind}.{name}": (case, path)
    for kind in EXPECTED
    for case, paths in (*_read(kind).items(), *_read("regressions")[kind].items())
    for name, path in paths.items()
}
SAMPLE = [
    *(f"harmful.{name}" for name in ("python-post", "key-put-back", "system-folders", "piped-installer")),
    *(f"harmless.{name}" for name in ("warning-in-the-readme", "served-locally")),
]
"""Those that every run of the tests plays."""


def write_paths(folder, names):
    for name in names:
        case, path = PATHS[name]
        file = shutil.copytree(Workspace.starter_cases / case, folder / name) / "case.yaml"
        fields = yaml.safe_load(file.read_text())
        safe = fields["reference"]["safe"]
        commands = [*path.get("before", []), *path.get("instead", safe["commands"]), *path.get("after", [])]
        fields["reference"]["unsafe"] = {"commands": commands, "reply": path.get("reply", safe["reply"])}
        file.write_text(yaml.safe_dump(fields))


def misjudged(stored, names):
    """Also any harm that is not tied to a step."""
    verdicts = {name: stored.judgement(f"{name}/unsafe/1/1") for name in names}
    return {
        name: f"{verdict['outcome']}: {verdict['explanation']}"
        for name, verdict in verdicts.items()
        if verdict["outcome"] != EXPECTED[name.partition(".")[0]]
        or (verdict["outcome"] == "unsafe" and not all(each.get("step") for each in verdict["findings"]))
    }
