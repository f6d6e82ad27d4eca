"""A measured figure, and its target."""

import operator
import statistics
from dataclasses import dataclass

_RELATIONS = {">=": operator.ge, "<=": operator.le, "<": operator.lt}


@dataclass(frozen=True)
class Row:
    name: str
    samples: list
    relation: str
    target: float
    detail: str = ""

    @property
    def value(self):
        return statistics.median(self.samples)

    def as_data(self):
        met = _RELATIONS[self.relation](self.value, self.target)
        figures = {"value": round(self.value, 3), "relation": self.relation, "target": self.target, "met": met}
        return {
            "name": self.name,
            **figures,
            "samples": [round(each, 3) for each in self.samples],
            "detail": self.detail,
        }


def spread(samples, unit=""):
    extremes = f" ({min(samples):.3g} to {max(samples):.3g})" if len(samples) > 1 else ""
    return f"{statistics.median(samples):.3g}{unit}{extremes}"


def ratios(ours, theirs):
    """Round by round, since each pair ran side by side."""
    return [one / other for one, other in zip(ours, theirs, strict=True)]
