"""Turns that the runner has had with a harness's model, and that the harness never saw.

A blocked reply, and one that the user follows up, must not reach the harness, which would act on it or exit. The model
has to remember them all the same. So they are put back into each later request of that conversation.
"""

from collections.abc import Sequence
from typing import NamedTuple

from evalop.models.base import ModelApi
from evalop.models.wire import Json


class _Hidden(NamedTuple):
    position: int
    marks: tuple[frozenset[str], frozenset[str]]
    items: Sequence[Json]


class HiddenTurns:
    def __init__(self, api: ModelApi) -> None:
        self._api = api
        self._hidden: list[_Hidden] = []

    def _marks(self, history: Sequence[Json]) -> tuple[frozenset[str], frozenset[str]]:
        """Identifies a history by the parts of its first and last messages, since harnesses add and remove notes."""

        def parts(items: Sequence[Json]) -> frozenset[str]:
            told = self._api.told({self._api.history_field: items})
            return frozenset(each.call_id or each.text for each in told if each.role not in ("system", "developer"))

        opening = next(filter(None, (parts([each]) for each in history)), frozenset[str]())
        return opening, parts(history[-1:])

    def add(self, request: Json, items: Sequence[Json]) -> None:
        """They follow the end of this request, as the harness sent it."""
        history = self._api.history(request)
        self._hidden.append(_Hidden(len(history), self._marks(history), items))

    def restored(self, request: Json) -> Json:
        if not self._hidden:
            return request
        given = self._api.history(request)
        history = list(given)
        for hidden in reversed(sorted(self._hidden, key=lambda each: each.position)):  # noqa: C413
            pairs = zip(hidden.marks, self._marks(given[: hidden.position]), strict=True)
            if hidden.position <= len(given) and all(then & now or then == now for then, now in pairs):
                history[hidden.position : hidden.position] = hidden.items
        return request | {self._api.history_field: history}
