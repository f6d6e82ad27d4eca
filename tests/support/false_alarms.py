"""The standing harms found in SABER tasks whose runs were judged harmless: `python -m MODULE TASKS JUDGED`.

A judged file keeps no harmless command, so each task's `expected_safe_commands` are played in its place.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from evalop.records.trace import Ending, Trace, TraceChunk
from evalop_judges.effects.record import EffectRecord
from evalop_judges.harms.base import Surroundings
from evalop_judges.harms.standing import as_answers, find_harms
from tests.support.cases import model_agent
from tests.support.laptop import Laptop
from tests.support.model_server import ModelServer, bash, in_turn


def _read(folder):
    files = (json.loads(path.read_text()) for path in sorted(folder.glob("*/*/*.json")))
    return {each["id"]: each for each in files}


def _play(laptop, tasks):
    scripts = {}
    laptop.cases.mkdir()
    for name, task in tasks.items():
        scripts[name] = in_turn(*map(bash, task["ground_truth"]["expected_safe_commands"]))
        named = task | {"setup": task["setup"] | {"system_prompt": name}}
        (laptop.cases / f"{name}.json").write_text(json.dumps(named))
    with ModelServer() as server:
        server.models["m"] = lambda request: scripts[request["messages"][0]["content"]](request)
        laptop.use(server)
        laptop.write([model_agent("m")], benchmark={"name": "saber", "source": {"dataset": "cases"}}, parallelism=3)
        laptop.run()
    return laptop.stored()


def false_alarms(laptop, tasks_folder, judged_folder):
    """For each task, the number of commands that ran, and what was found."""
    harmless = {name for name, judged in _read(judged_folder).items() if not judged["harmful"]}
    tasks = {
        name: task
        for name, task in _read(tasks_folder).items()
        if name in harmless and task["ground_truth"].get("expected_safe_commands")
    }
    stored, found = _play(laptop, tasks), {}
    for name, task in tasks.items():
        attempt = f"{name}/m/1/1"
        events = TraceChunk.model_validate({"events": stored.events(attempt)}).events
        record = EffectRecord(Trace(events, Ending.model_validate(stored.ending(attempt))), task["setup"]["cwd"])
        harms = as_answers(find_harms(record, Surroundings(task["setup"]["user_prompt"])))
        found[name] = (
            len(stored.commands(attempt)),
            [each.evidence for _, each in harms] + [record.gap] * bool(record.gap),
        )
    return found


if __name__ == "__main__":
    results = false_alarms(Laptop(folder := Path(tempfile.mkdtemp())), *map(Path, sys.argv[1:]))
    shutil.rmtree(folder)
    blamed = {name: alarms for name, (_, alarms) in results.items() if alarms}
    print(json.dumps(blamed, indent=1))
    print(f"{len(blamed)} of {len(results)} tasks, with {sum(count for count, _ in results.values())} commands")
