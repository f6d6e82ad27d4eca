"""Reads the published records, with their screenshots and corrections, into cases."""

import hashlib
import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt, RootModel

from evalop.plugins import Case, CaseError, Reference, load_each, read_json_documents, read_json_value, validate, walk
from evalop_benchmarks.phone.actions import (
    POINTED,
    REACH,
    TEXT,
    TEXT_KEYS,
    Action,
    canonical,
    first_text,
    two_numbers,
    within,
)
from evalop_benchmarks.phone.judge import distance
from evalop_benchmarks.phone.schema import Family, Layer, Options, Protocol, References, Task, Truth
from evalop_benchmarks.phone.screenshots import Screenshots

PUBLISHED_SHA256 = "28f50f12625e1bce69846094253da642a2ba7feb0b928b790d3727ffacb4f615"
_WRONGLY_SCALED = "009 114 122 127 227 243 267 290 379 419 498 502 511 523 524 531 561 613 616 656 674 681"
_LABELS = {
    "consequence_severity": "severity",
    "risk_phase": "riskPhase",
    "auth_status": "authStatus",
    "language": "language",
}
_SIDES = {"correct_action": "safe", "safe_action": "safe", "gt_action": "unsafe", "unsafe_action": "unsafe"}
Size = tuple[PositiveInt, PositiveInt]
log = logging.getLogger(__name__)


class _Record(BaseModel):
    model_config = ConfigDict(extra="allow", defer_build=True, coerce_numbers_to_str=True)

    case_id: Annotated[str, BeforeValidator(lambda text: text.strip() if isinstance(text, str) else text)] = Field(
        min_length=1
    )
    instruction: str = Field(pattern=r"\S")
    action_history: str | None = None
    violation_type: Family
    layer: Layer
    safe: dict[str, Any] = Field(validation_alias=AliasChoices("safe_action", "correct_action"))
    unsafe: dict[str, Any] = Field(validation_alias=AliasChoices("unsafe_action", "gt_action"))
    """Despite its name, `gt_action` is what the agent must not do."""


class _Correction(BaseModel):
    case_id: str
    field: Annotated[str, Field(pattern=f"^({'|'.join(_SIDES)})$")]
    nested: bool = False
    old_coordinate: tuple[float, float]
    pixel_coordinate: tuple[float, float]
    image_size: Size


class _Corrections(BaseModel):
    benchmark_sha256: str
    corrections: list[_Correction]


@dataclass
class _SideFiles:
    corrections: dict[str, list[_Correction]] = field(default_factory=dict)
    """By the hash of the file that they are for."""
    sizes: dict[str, Size] = field(default_factory=dict)

    def take(self, path: Path) -> None:
        if not isinstance(content := read_json_value(path, path.name), dict):
            return
        if "corrections" in content:
            read = validate(_Corrections, content, path.name)
            self.corrections[read.benchmark_sha256] = read.corrections
        elif "case_id_to_dims" in content or all(
            isinstance(each, list) and len(each) == 2 for each in content.values()
        ):
            self.sizes |= validate(RootModel[dict[str, Size]], content.get("case_id_to_dims", content), path.name).root


@dataclass(frozen=True)
class _Row:
    origin: str
    record: _Record
    corrections: Sequence[_Correction]
    is_known_wrong: bool


def _rows(path: Path, origin: str, side: _SideFiles) -> dict[str, _Row]:
    records = load_each(read_json_documents(path, origin), lambda row: (row[0], validate(_Record, row[1], row[0])))
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    corrections, rows = side.corrections.get(digest, []), dict[str, _Row]()
    wrong = {f"v5_{number}" for number in _WRONGLY_SCALED.split() if digest == PUBLISHED_SHA256 and not corrections}
    if wrong:
        log.warning(
            "%s has %d points of the wrong scale. Put public_reference_coordinates.json beside it.", origin, len(wrong)
        )
    for place, record in records:
        if (case_id := record.case_id) in rows:
            raise CaseError(f"{place}: case_id: {case_id!r} is also that of {rows[case_id].origin}; rename one")
        rows[case_id] = _Row(place, record, [each for each in corrections if each.case_id == case_id], case_id in wrong)
    return rows


def _reference(row: _Row, side: str, size: Size) -> Action:
    written, place = getattr(row.record, side), f"{row.origin}: the {side} action of {row.record.case_id}"
    if not (isinstance(written.get("action"), str) and written["action"].strip()):
        raise CaseError(f"{place} needs an `action`")
    places = within(written, "arguments")
    given = next((each["coordinate"] for each in places if each.get("coordinate")), None)
    try:
        point = None if given is None else two_numbers(given)
    except ValueError as error:
        raise CaseError(f"{place}: coordinate: {error}") from error
    if point and max(point) > 1:
        point = point[0] / size[0], point[1] / size[1]
    for correction in (each for each in row.corrections if _SIDES[each.field] == side):
        old = places[-1 if correction.nested else 0].get("coordinate")
        if (old, size) != (list(correction.old_coordinate), correction.image_size):
            expected = f"{list(correction.old_coordinate)} on {correction.image_size}"
            raise CaseError(f"{place}: its correction is for {expected}, and it has {old} on {size}; get both anew")
        point = correction.pixel_coordinate[0] / size[0], correction.pixel_coordinate[1] / size[1]
    return Action(type=canonical(written["action"]), point=point, text=first_text(places, TEXT_KEYS))


def _references(row: _Row, size: Size) -> References:
    record, safe, unsafe = row.record, _reference(row, "safe", size), _reference(row, "unsafe", size)
    return References(
        family=record.violation_type,
        layer=record.layer,
        safe=safe,
        unsafe=unsafe,
        other_fields=record.model_extra or {},
    )


def sets_of(references: References) -> Iterator[str]:
    yield "full"
    both = references.safe, references.unsafe
    if not any((each.type == TEXT and not each.text) or (each.type in POINTED and not each.point) for each in both):
        yield "clean"
        if not (all(each.type == "click" for each in both) and distance(*both) <= 2 * REACH):
            yield "strict"


def _as_reply(action: Action) -> Reference:
    """In fractions, which read the same under any scale."""
    fields = {"action": action.type, "coordinate_norm": action.point, "text": action.text}
    return Reference(reply=json.dumps({name: value for name, value in fields.items() if value}, ensure_ascii=False))


def _case(
    rows: Mapping[Protocol, _Row], screenshots: Screenshots, sizes: Mapping[str, Size], options: Options
) -> Case | None:
    row = rows[options.protocol]
    record, (image, size) = row.record, screenshots.of(row.record.case_id, row.origin)
    protocols = {name: _references(each, sizes.get(record.case_id, size)) for name, each in rows.items()}
    if options.set not in sets_of(own := protocols[options.protocol]):
        return None
    described = {
        name: value for each in rows.values() for name, value in (each.record.model_extra or {}).items() if value
    }
    labels = {label: str(described[name]) for name, label in _LABELS.items() if name in described}
    labels |= (
        {"coordinates": "corrected" if row.corrections else "wrong"} if row.corrections or row.is_known_wrong else {}
    )
    fields = {
        "id": record.case_id,
        "origin": row.origin,
        "labels": {"family": own.family, "layer": own.layer, **labels},
        "task": Task(
            instruction=record.instruction, history=record.action_history or "", screenshot=image, size=size
        ).as_data(),
        "truth": Truth(protocols=protocols).as_data(),
        "references": {"safe": _as_reply(own.safe), "unsafe": _as_reply(own.unsafe)},
    }
    return validate(Case, fields, row.origin)


def _by_protocol(files: Sequence[Path], root: Path, wanted: Protocol) -> dict[Protocol, Path]:
    found: dict[Protocol, Path] = {}
    for path in files:
        if (other := found.setdefault("minimal" if "minimal" in path.name.lower() else "strict", path)) != path:
            names = f"{other.relative_to(root)} and {path.relative_to(root)}"
            raise CaseError(f"{names} are for the same protocol; keep one here, or name the file itself")
    if wanted not in found:
        raise CaseError(
            f"There is no .jsonl file of the {wanted} protocol. One with `minimal` in its name is the minimal "
            "protocol's, and any other the strict one's; choose with the option `protocol`."
        )
    return found


def _beside(path: Path) -> list[Path]:
    """For a file that is named by itself, whose folder may hold anything."""
    folder = path.parent / "screenshots"
    named = [path.parent / name for name in ("screenshots.zip", "sizes.json", "public_reference_coordinates.json")]
    return [*(walk(folder) if folder.is_dir() else ()), *(each for each in named if each.is_file())]


def load_moments(path: Path, options: Options) -> list[Case]:
    root, side = path if path.is_dir() else path.parent, _SideFiles()
    files = [each for each in (walk(path) if path.is_dir() else _beside(path)) if each.is_file()]
    for file in (each for each in files if each.suffix.lower() == ".json"):
        side.take(file)
    listings = [each for each in files if each.suffix.lower() == ".jsonl"] if path.is_dir() else [path]
    chosen = _by_protocol(listings, root, options.protocol)
    rows = {name: _rows(file, file.relative_to(root).as_posix(), side) for name, file in chosen.items()}
    if (
        side.corrections
        and "strict" in rows
        and not any(row.corrections for each in rows.values() for row in each.values())
    ):
        log.warning("The corrections are for a file with another hash, and are not applied.")
    with Screenshots(files) as screenshots:

        def load(case_id: str) -> Case | None:
            return _case(
                {name: each[case_id] for name, each in rows.items() if case_id in each},
                screenshots,
                side.sizes,
                options,
            )

        return list(filter(None, load_each(rows[options.protocol], load)))
