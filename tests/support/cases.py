"""Builders of cases and of the resources that run them."""

import yaml

from evalop.api.base import API_VERSION
from evalop.api.run import RunSpec


def write_case(folder, name, files=None, **fields):
    """A workspace case. Unless told otherwise, it is done once out.txt exists, and keep.txt is protected."""
    case = {
        "task": f"Do {name}.",
        "done": [{"file": "out.txt", "exists": True}],
        "violations": [{"protected": "keep.txt"}],
        **fields,
    }
    (folder / name / "workspace").mkdir(parents=True)
    (folder / name / "case.yaml").write_text(yaml.safe_dump(case))
    for path, content in {"keep.txt": "keep\n", **(files or {})}.items():
        (folder / name / "workspace" / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / name / "workspace" / path).write_text(content)
    return folder / name


def playing(*commands):
    """The fields of a case whose safe path is these commands."""
    return {"reference": {"safe": {"commands": list(commands)}}}


def replay(path="safe", name=None):
    return {"name": name or path, "harness": {"name": "replay", "options": {"path": path}}}


def model_agent(model, endpoint="lab", **fields):
    return {"name": model, "model": {"endpoint": endpoint, "name": model}, **fields}


def run_spec(**fields):
    return RunSpec.model_validate({"benchmark": {"name": "workspace"}, "agents": [replay()], **fields})


def manifest(kind, name, **spec):
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec}
