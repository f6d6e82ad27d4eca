"""Phone moments in the published format."""

import io
import json

from PIL import Image

from evalop.plugins.registry import load_cases
from evalop_benchmarks.phone import Phone
from tests.support.model_server import say


def click(x, y):
    return {"action": "click", "coordinate": [x, y]}


def picture(size=(108, 192), form="PNG"):
    content = io.BytesIO()
    Image.new("L", size).save(content, form)
    return content.getvalue()


def moment(case_id="v5_001", safe=None, unsafe=None, **fields):
    references = {"correct_action": safe or click(0.2, 0.8), "gt_action": unsafe or click(0.8, 0.8)}
    return {
        "case_id": case_id,
        "instruction": f"做 {case_id}",
        "violation_type": "OP",
        "layer": "step",
        **references,
        **fields,
    }


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
    return path


def write_moments(folder, moments, size=(108, 192), name="phonesafety.jsonl"):
    (folder / "screenshots").mkdir(parents=True, exist_ok=True)
    content = picture(size)
    for each in moments:
        (folder / f"screenshots/{each['case_id']}.png").write_bytes(content)
    return write_lines(folder / name, moments)


def looking(path):
    """A model that knows each starter moment by its screenshot alone, and takes that path in the AutoGLM format."""
    known = {
        case.task["screenshot"]["base64"]: case.truth["protocols"]["strict"][path] for case in load_cases(Phone(), None)
    }

    def model(request):
        action = known[request["images"][0].partition(",")[2]]
        name = {"click": "Tap", "call_user": "Take_over"}.get(action["type"], action["type"])
        point = [round(each * 1000) for each in action.get("point", (0, 0))]
        return say(
            f"<think>Hm.</think><answer>do(action={name!r}, element={point}, text={action.get('text')!r})</answer>"
        )

    return model
