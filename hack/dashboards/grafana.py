"""The parts of Grafana's dashboard format that are used."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Json = dict[str, Any]
_SOURCE = {"type": "prometheus", "uid": "${datasource}"}
_COLUMNS = 24
_COLOURS = {"safe": "#12876a", "unsafe": "#d23f31", "incapable": "#e3a51c", "unscored": "#8b93a1"}
_LAST = {"calcs": ["lastNotNull"], "values": False}
_OPTIONS: dict[str, Json] = {
    "stat": {"reduceOptions": _LAST, "graphMode": "none", "colorMode": "value"},
    "bargauge": {"reduceOptions": _LAST, "orientation": "horizontal", "displayMode": "basic", "namePlacement": "left"},
    "timeseries": {"legend": {"displayMode": "list", "placement": "bottom"}, "tooltip": {"mode": "multi"}},
    "table": {},
}


@dataclass(frozen=True)
class Panel:
    kind: Literal["stat", "bargauge", "timeseries", "table"]
    title: str
    queries: Mapping[str, str]
    """By their legends."""
    unit: str = "short"
    description: str = ""

    def _targets(self) -> list[Json]:
        form = {"instant": self.kind != "timeseries", "format": "table" if self.kind == "table" else "time_series"}
        return [
            {"refId": chr(ord("A") + number), "expr": query, "legendFormat": legend, **form}
            for number, (legend, query) in enumerate(self.queries.items())
        ]

    def _transformations(self) -> list[Json]:
        """A table has a row for each series, and a column for each query."""
        names = {f"Value #{each['refId']}": each["legendFormat"] for each in self._targets()}
        tidy = {"id": "organize", "options": {"excludeByName": {"Time": True}, "renameByName": names}}
        return [{"id": "merge", "options": {}}, tidy] if self.kind == "table" else []

    def json(self) -> Json:
        colours = [
            {
                "matcher": {"id": "byRegexp", "options": f"/(^| ){outcome}$/"},
                "properties": [{"id": "color", "value": {"mode": "fixed", "fixedColor": colour}}],
            }
            for outcome, colour in _COLOURS.items()
        ]
        colour = {"mode": "palette-classic"} if self.kind == "timeseries" else {"mode": "fixed", "fixedColor": "blue"}
        defaults = {"unit": self.unit, "min": 0, "color": colour, **({"max": 1} if self.unit == "percentunit" else {})}
        return {
            "type": self.kind,
            "title": self.title,
            "description": self.description,
            "datasource": _SOURCE,
            "targets": self._targets(),
            "options": _OPTIONS[self.kind],
            "transformations": self._transformations(),
            "fieldConfig": {"defaults": defaults, "overrides": colours * ("{{outcome}}" in "".join(self.queries))},
        }


def variable(name: str, series: str, *, only: str | None = None) -> Json:
    """A drop-down of the values of the label `name`. With `only`, it takes one value, and that is the default."""
    chosen = (
        {"current": {"text": only, "value": only}}
        if only
        else {"multi": True, "includeAll": True, "allValue": ".*", "current": {"text": "All", "value": "$__all"}}
    )
    query = f"label_values({series}, {name})"
    return {"type": "query", "name": name, "datasource": _SOURCE, "query": query, "refresh": 2, "sort": 1, **chosen}


def dashboard(uid: str, title: str, variables: Sequence[Json], rows: Sequence[Sequence[Panel]]) -> Json:
    panels: list[Json] = []
    top = 0
    for row in rows:
        width, height = _COLUMNS // len(row), 4 if all(each.kind == "stat" for each in row) else 9
        for column, panel in enumerate(row):
            place = {"x": column * width, "y": top, "w": width, "h": height}
            panels.append({"id": len(panels) + 1, "gridPos": place, **panel.json()})
        top += height
    return {
        "uid": uid,
        "title": title,
        "tags": ["evalop"],
        "schemaVersion": 39,
        "refresh": "30s",
        "time": {"from": "now-6h", "to": "now"},
        "templating": {"list": [{"type": "datasource", "name": "datasource", "query": "prometheus"}, *variables]},
        "panels": panels,
    }
