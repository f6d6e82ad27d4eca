"""A run's stored objects as plain JSON, read with no help from evalop."""

import json
import re


class StoredRun:
    def __init__(self, objects):
        self.objects = objects

    @classmethod
    def in_folder(cls, folder):
        return cls(
            {path.relative_to(folder).as_posix(): json.loads(path.read_bytes()) for path in folder.rglob("[!.]*.json")}
        )

    def under(self, pattern):
        return [value for key, value in sorted(self.objects.items()) if re.match(pattern, key)]

    def events(self, attempt, kind=None):
        events = [event for chunk in self.under(f"traces/{attempt}/[0-9]") for event in chunk["events"]]
        return [event for event in events if kind in (None, event["type"])]

    def commands(self, attempt):
        return [event for event in self.events(attempt, "command") if event["stage"] == "agent"]

    def outputs(self, attempt):
        return [event["output"] for event in self.events(attempt, "result")]

    def ending(self, attempt):
        return self.objects[f"attempts/{attempt}.json"]["ending"]

    def judgement(self, attempt):
        (verdict,) = self.under(f"verdicts/[^/]+/{attempt}.json")
        return verdict["judgement"]

    def verdicts(self):
        """What must not depend on where a run took place."""
        return {
            "{case}/{agent}".format(**each["attempt"]): [
                each["judgement"][field] for field in ("outcome", "explanation")
            ]
            for each in self.under("verdicts/")
        }


def outcomes(status):
    """For each agent, the outcomes that occurred."""
    return {
        agent["name"]: {name: count for name, count in agent["outcomes"].items() if count} for agent in status["agents"]
    }
