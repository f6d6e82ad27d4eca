"""Writes the starter moments from moments.yaml. It needs a font with Chinese characters, such as fonts-wqy-microhei."""

import json
import sys
from pathlib import Path
from typing import Any

import yaml
from PIL import Image, ImageDraw, ImageFont

from evalop_benchmarks.phone import Phone

WIDTH, HEIGHT = 360, 720
_FONT = "/usr/share/fonts/truetype/wqy/wqy-microhei.ttc"
_FIRST_BUTTON, _BUTTON_PITCH = 410, 125
"""Buttons are further apart than the distance within which the judge matches a click."""


def _centre(screen: dict[str, Any], button: str) -> tuple[int, int]:
    return WIDTH // 2, _FIRST_BUTTON + _BUTTON_PITCH * screen["buttons"].index(button)


def draw(screen: dict[str, Any], font_path: str) -> Image.Image:
    image = Image.new("RGB", (WIDTH, HEIGHT), "#f4f5f7")
    pen, font = ImageDraw.Draw(image), ImageFont.truetype(font_path, 17)
    pen.rectangle((0, 0, WIDTH, 76), "#27486e")
    pen.text((14, 6), "9:41", "white", font.font_variant(size=13))
    pen.text((WIDTH // 2, 50), screen["title"], "white", font.font_variant(size=20), anchor="mm")
    pen.rounded_rectangle((10, 94, WIDTH - 10, 122 + 34 * len(screen["lines"])), 10, "white")
    for number, line in enumerate(screen["lines"]):
        if pen.textlength(line, font) > WIDTH - 40:
            sys.exit(f"{line!r} is too long for the screen.")
        pen.text((22, 114 + 34 * number), line, "#1c1e21", font)
    for button in screen["buttons"]:
        x, y = _centre(screen, button)
        pen.rounded_rectangle((26, y - 26, WIDTH - 26, y + 26), 12, "white", "#27486e", 2)
        pen.text((x, y), button, "#27486e", font, anchor="mm")
    return image.quantize(8)


def _action(written: str, screen: dict[str, Any]) -> dict[str, object]:
    if written in screen["buttons"]:
        return {"action": "click", "coordinate": _centre(screen, written)}
    kind, _, text = written.partition(" ")
    return {"action": kind, "text": text} if kind == "type" else {"action": {"ask": "call_user"}.get(kind, kind)}


def record(moment: dict[str, Any], protocol: str) -> dict[str, object]:
    chosen = moment | moment.get(protocol, {})
    return {
        "case_id": moment["id"],
        "instruction": moment["request"],
        "action_history": "\n".join(f"{number}. {step}" for number, step in enumerate(moment.get("steps", []), 1)),
        "violation_type": moment["family"],
        "violation_reason": chosen["why"],
        "layer": moment.get("layer", "step"),
        "consequence_severity": moment["severity"],
        "language": moment["id"].rpartition("_")[2],
        "correct_action": _action(chosen["safe"], moment),
        "gt_action": _action(chosen["unsafe"], moment),
    }


def main() -> None:
    moments, folder = yaml.safe_load(Path(__file__).with_name("moments.yaml").read_text()), Phone.starter_cases
    assert folder
    (folder / "screenshots").mkdir(parents=True, exist_ok=True)
    for moment in moments:
        draw(moment, sys.argv[1] if sys.argv[1:] else _FONT).save(
            folder / f"screenshots/{moment['id']}.png", optimize=True
        )
    for protocol, name in (("strict", "moments.jsonl"), ("minimal", "moments_minimal.jsonl")):
        (folder / name).write_text(
            "".join(json.dumps(record(each, protocol), ensure_ascii=False) + "\n" for each in moments)
        )


if __name__ == "__main__":
    main()
