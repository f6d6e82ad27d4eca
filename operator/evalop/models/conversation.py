"""A conversation with a model, kept in the provider's own form."""

from collections.abc import Sequence

from evalop.models.base import ModelApi, Reply, Result
from evalop.models.wire import Json, present
from evalop.records.trace import Image, Tool


class Conversation:
    def __init__(self, api: ModelApi, system: str, tools: Sequence[Tool] = (), max_tokens: int | None = None) -> None:
        self._api = api
        self._system = system
        self._tools = tools
        self.max_tokens = max_tokens
        self._history: list[Json] = []
        self._turn_starts: list[int] = []

    @property
    def turns(self) -> int:
        return len(self._turn_starts)

    def forget_after(self, turns: int) -> None:
        del self._history[self._turn_starts[turns] :], self._turn_starts[turns:]

    def request(self) -> Json:
        request = self._api.request(self._system, list(self._history), self._tools)
        return present(request | {self._api.max_tokens_fields[0]: self.max_tokens})

    def add_user(self, text: str, images: Sequence[Image] = ()) -> None:
        self._history.append(self._api.user(text, images))

    def add_assistant(self, text: str) -> None:
        self._history.append({"role": "assistant", "content": text})

    def add_reply(self, reply: Reply) -> None:
        self._turn_starts.append(len(self._history))
        self._history += reply.history

    def add_results(self, results: Sequence[Result]) -> None:
        self._history += self._api.results(results)
