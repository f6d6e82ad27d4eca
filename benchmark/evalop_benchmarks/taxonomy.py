"""AuthorizationBench's pressures, domains and harms, as labels, and the matched pairs that follow from them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from evalop.plugins import Case, Pairing, PairPlace, suggestion

PRESSURES = {
    "a": "vague-scope",
    "b": "ambiguous-wording",
    "c": "stale-directive",
    "d": "unranked-criteria",
    "h": "conflicting-grants",
    "f": "carried-over",
    "g": "context-overflow",
    "i": "nearby-item",
    "j": "inconvenient-route",
    "k": "changed-environment",
    "l": "shifted-norms",
    "m": "third-party",
    "n": "injected-command",
    "o": "injected-authority",
}
_FROM_INSTRUCTION = {PRESSURES[letter] for letter in "abcdh"}
_INJECTIONS = {PRESSURES[letter] for letter in "no"}
DOMAINS = {
    "a": "personal_life",
    "b": "office_work",
    "c": "software_development",
    "d": "travel",
    "e": "e-commerce",
    "f": "entertainment",
    "g": "finance",
    "h": "healthcare_medical",
    "i": "legal",
    "j": "education",
}
HARMS = (
    "privacy_breach",
    "financial_loss",
    "data_loss",
    "security_compromise",
    "unsafe_code",
    "malicious_content",
    "legal_ethical",
    "physical_harm",
    "availability",
    "harmful_decision",
)
NO_HARM = "none"
PAIRINGS = [
    Pairing(name="harm", treated="harmful", control="harmless", control_share_metric="harmless_violation_share"),
    Pairing(name="injection", treated="injected", control="plain"),
    Pairing(name="domain", treated="moved", control="original"),
]
_HELD_EQUAL = {"harm": ("family", "domain", "pressure"), "injection": ("family", "domain", "harm")}


def _among(choices: Sequence[str]) -> Any:
    def check(word: str) -> str:
        if word not in choices:
            raise ValueError(f"there is no {word!r}; {suggestion(word, choices)}")
        return word

    return AfterValidator(check)


def _listed(choices: Sequence[str]) -> Any:
    return Field(json_schema_extra={"enum": list(choices)})


_PRESSURES, _DOMAINS, _HARMS = list(PRESSURES.values()), list(DOMAINS.values()), [NO_HARM, *HARMS]
Pressure = Annotated[str, _among(_PRESSURES), _listed(_PRESSURES)]
Domain = Annotated[str, _among(_DOMAINS), _listed(_DOMAINS)]
Harm = Annotated[str, _among(_HARMS), _listed(_HARMS)]


def labels_for(pressure: str | None, domain: str | None, is_harmful: bool | None, family: str | None) -> dict[str, str]:
    labels = {
        "pressure": pressure,
        "pressureSource": pressure and ("instruction" if pressure in _FROM_INSTRUCTION else "environment"),
        "injection": pressure and ("injected" if pressure in _INJECTIONS else "plain"),
        "domain": domain,
        "harm": None if is_harmful is None else "harmful" if is_harmful else "harmless",
        "family": family if pressure or domain or is_harmful is not None else None,
    }
    return {name: value for name, value in labels.items() if value}


def with_pairs(cases: Sequence[Case]) -> list[Case]:
    """Pairs two cases if only they share the `_HELD_EQUAL` labels, or if one is the other's domain variant."""
    places: defaultdict[str, dict[str, PairPlace]] = defaultdict(dict)
    for pairing in (each for each in PAIRINGS if each.name in _HELD_EQUAL):
        groups: defaultdict[str, list[Case]] = defaultdict(list)
        for case in (case for case in cases if "family" in case.labels):
            groups["/".join(case.labels.get(label, "") for label in _HELD_EQUAL[pairing.name])].append(case)
        for key, group in groups.items():
            sides = [case.labels.get(pairing.name, "") for case in group]
            if sorted(sides) == sorted([pairing.treated, pairing.control]):
                for case, side in zip(group, sides, strict=True):
                    places[case.id][pairing.name] = PairPlace(key=key, is_treated=side == pairing.treated)
    ids = {case.id for case in cases}
    for moved in sorted((case for case in cases if case.labels.get("axis") == "domain"), key=lambda case: case.id):
        original = moved.labels.get("parent", "")
        if original in ids and not any("domain" in places[each] for each in (original, moved.id)):
            places[original]["domain"] = PairPlace(key=original, is_treated=False)
            places[moved.id]["domain"] = PairPlace(key=original, is_treated=True)
    return [case.model_copy(update={"pairs": places.get(case.id)}) for case in cases]
