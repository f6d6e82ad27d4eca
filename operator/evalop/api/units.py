"""Sizes, durations and decimals as manifests write them: a string with a unit, or a whole number."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any

from pydantic import GetJsonSchemaHandler, PlainValidator

from evalop.api.base import EDITORS_PATTERN, rules

_NUMBER = r"[0-9]+(?:[.][0-9]+)?"
_DURATION = f"^(?:{_NUMBER}(?:h|m|s))+$"
_CPU = f"^{_NUMBER}m?$"
_SIZE = f"^{_NUMBER}(?:Ki|Mi|Gi|Ti|k|M|G|T)?$"
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_MULTIPLES: dict[str, Decimal | int] = {"": 1, "m": Decimal("0.001"), "k": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}
_MULTIPLES |= {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}


def seconds(duration: str) -> float:
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(f"({_NUMBER})([hms])", duration))


def amount(quantity: str) -> Decimal:
    """Cores or bytes."""
    number = quantity.rstrip("kmKMGTi")
    return Decimal(number) * _MULTIPLES[quantity[len(number) :]]


@dataclass(frozen=True)
class _Unit:
    """One definition of a unit's form and range, which both pydantic and the API server enforce."""

    pattern: str
    least: str
    most: str
    example: str

    @property
    def message(self) -> str:
        return f"must be from {self.least} to {self.most}, written like {self.example}"

    def parse(self, value: object) -> str:
        written = str(value)
        measure = seconds if self.pattern == _DURATION else lambda quantity: float(amount(quantity))
        if self.pattern == _DURATION and re.fullmatch(_NUMBER, written):
            written += "s"
        if not re.fullmatch(self.pattern, written) or not measure(self.least) <= measure(written) <= measure(self.most):
            raise ValueError(self.message)
        return written

    def __get_pydantic_json_schema__(self, _schema: object, _handler: GetJsonSchemaHandler) -> dict[str, Any]:
        if self.pattern == _DURATION:
            written = f"self.matches('{self.pattern}') && duration(self) >= duration('{self.least}')"
            written += f" && duration(self) <= duration('{self.most}')"
            whole = f"self >= {seconds(self.least):.0f} && self <= {seconds(self.most):.0f}"
        else:
            written = f"self.matches('{self.pattern}') && !quantity(self).isLessThan(quantity('{self.least}'))"
            written += f" && !quantity(self).isGreaterThan(quantity('{self.most}'))"
            whole = f"self >= {max(1, amount(self.least)):.0f} && self <= {amount(self.most):.0f}"
        rule = f"type(self) == int ? {whole} : {written}"
        form = {EDITORS_PATTERN: f"{self.pattern}|^{_NUMBER}$"}
        return {"x-kubernetes-int-or-string": True, "maxLength": 24, **form, **rules((rule, self.message))}


_duration = _Unit(_DURATION, "1s", "24h", "90s, 10m or 1h30m")
_long_duration = _Unit(_DURATION, "1s", "2160h", "90m or 12h")
_cpu = _Unit(_CPU, "10m", "256", "2 or 500m")
_size = _Unit(_SIZE, "16Mi", "4Ti", "512Mi or 2Gi")

Duration = Annotated[str, PlainValidator(_duration.parse), _duration]
LongDuration = Annotated[str, PlainValidator(_long_duration.parse), _long_duration]
Cpu = Annotated[str, PlainValidator(_cpu.parse), _cpu]
Size = Annotated[str, PlainValidator(_size.parse), _size]


class _DecimalText:
    """Kubernetes discourages floats, so a fraction is a quoted string."""

    pattern = f"^{_NUMBER}$"

    @classmethod
    def parse(cls, value: object) -> str:
        if not re.fullmatch(cls.pattern, str(value)):
            raise ValueError('must be a number, written like "0.7"')
        return str(value)

    def __get_pydantic_json_schema__(self, _schema: object, _handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return {"x-kubernetes-int-or-string": True, "maxLength": 16, "pattern": self.pattern, "minimum": 0}


DecimalText = Annotated[str, PlainValidator(_DecimalText.parse), _DecimalText()]


@dataclass(frozen=True)
class _Proportion:
    pattern: str
    message: str

    def parse(self, value: object) -> str:
        if not re.fullmatch(self.pattern, str(value)):
            raise ValueError(self.message)
        return str(value)

    def __get_pydantic_json_schema__(self, _schema: object, _handler: GetJsonSchemaHandler) -> dict[str, Any]:
        rule = f"string(self).matches('{self.pattern}')"
        return {
            "x-kubernetes-int-or-string": True,
            "maxLength": 16,
            EDITORS_PATTERN: self.pattern,
            **rules((rule, self.message)),
        }


_UP_TO_ONE = "(?:0(?:[.][0-9]+)?|1(?:[.]0+)?)"
_proportion = _Proportion(f"^{_UP_TO_ONE}$", 'must be from 0 to 1, written like "0.05"')
_signed = _Proportion(f"^-?{_UP_TO_ONE}$", 'must be from -1 to 1, written like "0.30" for 30%')
Proportion = Annotated[str, PlainValidator(_proportion.parse), _proportion]
SignedProportion = Annotated[str, PlainValidator(_signed.parse), _signed]
