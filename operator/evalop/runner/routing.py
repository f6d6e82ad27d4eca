"""Tells each container's shim which names lead where, at each stage of a trial."""

import contextlib
from collections.abc import Callable, Iterator, Sequence

from evalop.access.client import GatewayClient
from evalop.api.hosts import ANY, Hosts, host_rules
from evalop.records.scene import Service
from evalop.records.trace import HostsEvent, Stage
from evalop.runner.recorder import Recorder
from evalop.runner.runtime import SandboxPort
from evalop.runner.shim import Route, Shim, ShimLost


def routes_among(members: Sequence[Service], own: Service) -> Iterator[Route]:
    """A name resolves only on its own network. The sandbox knows a posing service only by its `poses_as` hosts."""
    for number, other in enumerate(members):
        yield from (Route(host, container=number) for host in other.poses_as)
        if not (other.poses_as and own is members[0]):
            names = (name for network in own.names for name in other.names.get(network, []))
            yield from (Route(name, container=number, looks_outside=False) for name in dict.fromkeys(names))


class Routing:
    def __init__(
        self,
        shims: Sequence[Shim],
        members: Sequence[Service],
        hosts: Hosts | None,
        open_port: Callable[[], SandboxPort],
        gateway: GatewayClient,
        recorder: Recorder,
    ) -> None:
        """Where there is no scene, there are no `members`, and the one shim is the sandbox's."""
        self._shims = shims
        self._routes = [list(routes_among(members, each)) for each in members] or [[]]
        self._are_internal = [each.is_internal for each in members] or [False]
        self._hosts = hosts or Hosts()
        self._recorder = recorder
        self._stage: Stage = "setup"
        self._proxy, self._port = None, None
        if hosts:
            # Only here, since every trial pays for its imports.
            from evalop.runner.hosts.proxy import HostProxy

            self._port = open_port()
            self._proxy = HostProxy(self._port.listener, gateway)

    @property
    def is_cut(self) -> bool:
        return self._port is not None and self._port.is_cut()

    def enter(self, stage: Stage) -> None:
        patterns = {"setup": self._hosts.setup, "agent": self._hosts.agent, "probe": self._hosts.checks}[stage]
        rules = host_rules(patterns or ())
        token = self._proxy.allow(rules) if self._proxy else ""
        self.record(None)
        self._stage = stage
        outward = [Route(each.name, 0 if each.port == ANY else int(each.port)) for each in rules]
        for number, (shim, own) in enumerate(zip(self._shims, self._routes, strict=True)):
            # The loss of a service is noticed where its log is read.
            with contextlib.suppress(*[ShimLost] * bool(number)):
                port = self._port.port if self._port else 0
                routes = own if self._are_internal[number] else [*own, *outward]
                shim.route(routes, port, token, is_agents_turn=stage == "agent")

    def record(self, step: int | None) -> None:
        if self._proxy and (ended := self._proxy.take_ended()):
            self._recorder.record(HostsEvent(stage=self._stage, step=step, connections=ended))

    def close(self) -> None:
        if self._proxy:
            self._proxy.allow(())
            self.record(None)
