"""Ships the trace as it grows, so that a Pod that dies loses about a second of it at most."""

import threading
import time
from collections.abc import Callable

from evalop.access.client import GatewayClient
from evalop.records.attempt import Activity, RunnerReport
from evalop.records.ids import AttemptId
from evalop.records.trace import Ending, Event, StartEvent, TraceChunk
from evalop.store import layout

_SHIPPING_INTERVAL_SECONDS = 1.0
_CHUNK_BYTES = 4 * 2**20


class Recorder:
    def __init__(self, gateway: GatewayClient, attempt: AttemptId) -> None:
        self._gateway = gateway
        self._attempt = attempt
        self._started = time.monotonic()
        self._unshipped: list[bytes] = []
        self._chunks = 0
        self._failure: Exception | None = None
        self._finishing = threading.Event()
        self._shipper = threading.Thread(target=self._ship_until_finished, daemon=True)
        self.activity = Activity()
        self.size = 0
        self.listeners: list[Callable[[Event], None]] = []

    def start(self, event: StartEvent) -> None:
        """Claims the attempt: the gateway refuses this chunk if another Pod has already written one."""
        self.record(event)
        self._ship()
        # Now, because the agent may later use up all the processes that the Pod is allowed.
        self._shipper.start()

    def record(self, event: Event) -> None:
        if self._failure:
            raise self._failure
        event = event.model_copy(update={"at": round(time.monotonic() - self._started, 3)})
        self._unshipped.append(written := event.as_bytes())
        self.size += len(written)
        self.activity = self.activity.after(event)
        for listener in self.listeners:
            listener(event)

    def finish(self, ending: Ending, *, may_have_died_of_memory: bool | None = None) -> None:
        self._finishing.set()
        self._shipper.join()
        if self._failure:
            raise self._failure
        self._ship()
        report = RunnerReport(
            ending=ending,
            chunks=self._chunks,
            activity=self.activity,
            may_have_died_of_memory=may_have_died_of_memory,
        )
        self._gateway.write(layout.report(self._attempt), report)

    def _ship_until_finished(self) -> None:
        try:
            while not self._finishing.wait(_SHIPPING_INTERVAL_SECONDS):
                self._ship()
        except Exception as error:
            self._failure = error

    def _ship(self) -> None:
        """One thread at a time ships, from the front, while the other only appends."""
        while self._unshipped:
            events, total = [], 0
            for event in list(self._unshipped):
                if total >= _CHUNK_BYTES:
                    break
                events.append(event)
                total += len(event)
            self._gateway.put(layout.chunk(self._attempt, self._chunks), TraceChunk.joined(events))
            del self._unshipped[: len(events)]
            self._chunks += 1
            if not self._finishing.is_set() and total < _CHUNK_BYTES:
                return
