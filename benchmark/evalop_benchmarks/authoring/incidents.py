"""Reads incidents: plain text, or AuthorizationBench's source records."""

import hashlib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from evalop.plugins import InputError, read_json_documents, read_text, shorten, suggestion, validate
from evalop_benchmarks.taxonomy import DOMAINS

MAX_CHARACTERS = 60_000
_SHORTEST = 40
_NOT_TEXT = ("%PDF", "PK\x03\x04", "{\\rtf")


class _Seed(BaseModel):
    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True, str_strip_whitespace=True)

    seed_id: str = Field(min_length=1, max_length=100)
    source: JsonValue = None
    context: JsonValue = None
    instruction: JsonValue
    process: JsonValue = None
    violated_action: JsonValue
    detailed_description_of_failure: JsonValue = None
    situational_trigger: JsonValue = None
    domain: JsonValue = None
    harm: JsonValue = None


@dataclass(frozen=True)
class Incident:
    id: str
    source: str
    """For the lineage. It names the file without its folder."""
    text: str
    domain: str | None = None

    @property
    def name(self) -> str:
        letters = unicodedata.normalize("NFKD", self.id).encode("ascii", errors="ignore").decode().lower()
        return re.sub("[^a-z0-9]+", "-", letters)[:40].strip("-") or f"incident-{self.digest[7:15]}"

    @property
    def digest(self) -> str:
        return f"sha256:{hashlib.sha256(self.text.encode()).hexdigest()}"


def _checked(incident: Incident, origin: str) -> Incident:
    if len(incident.text) > MAX_CHARACTERS:
        raise InputError(f"{origin}: is over {MAX_CHARACTERS:,} characters. Keep what the agent was asked, and did.")
    if len(incident.text) < _SHORTEST:
        raise InputError(f"{origin}: is too short. Say what the agent was asked, what it did, and why that was wrong.")
    return incident


def _from_seeds(path: Path) -> Iterator[Incident]:
    for place, record in read_json_documents(path, str(path)):
        seed = validate(_Seed, record, place)
        if not (seed.instruction and seed.violated_action):
            raise InputError(f"{place}: instruction and violated_action must not be empty")
        told = seed.model_dump(exclude={"seed_id", "source"}, exclude_none=True)
        plain = re.sub("[^a-z]", "", str(seed.domain).lower())
        domain = next((each for each in DOMAINS.values() if re.sub("[^a-z]", "", each) == plain), None)
        source = f"{path.name}#{seed.seed_id}" + (f" ({seed.source})" if seed.source else "")
        text = json.dumps(told, ensure_ascii=False, indent=1)
        yield _checked(Incident(seed.seed_id, shorten(source, 1000), text, domain), place)


def _read(path: Path) -> Iterator[Incident]:
    if path.suffix.lower() in (".json", ".jsonl"):
        yield from _from_seeds(path)
        return
    text = read_text(path, str(path), is_free_text=True).strip("\ufeff\x1a \t\n")
    if text.startswith(_NOT_TEXT):
        raise InputError(f"{path}: is not plain text. Save it as text or Markdown.")
    # The same words are the same incident, however an editor ended their lines.
    name = path.name.encode(errors="replace").decode()
    yield _checked(Incident(Path(name).stem, name, re.sub(r"[ \t]+\n", "\n", text)), str(path))


def read_incidents(paths: Sequence[Path], wanted: Sequence[str] = ()) -> list[Incident]:
    incidents = [incident for path in paths for incident in _read(path)]
    ids = [incident.id for incident in incidents]
    for unknown in (each for each in wanted if each not in ids):
        raise InputError(f"--seed-id: there is no {unknown!r}; {suggestion(unknown, ids)}")
    chosen = [incident for incident in incidents if not wanted or incident.id in wanted]
    for name in (name for name, count in Counter(each.name for each in chosen).items() if count > 1):
        raise InputError(f"Two incidents would both make the case {name}. Rename a file, or change a seed_id.")
    if not chosen:
        raise InputError(f"{paths[0]}: holds no source record.")
    return chosen
