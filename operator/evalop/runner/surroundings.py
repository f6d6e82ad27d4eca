"""All that a sandbox may have around it: a scene's services, and routes to those and to outside hosts."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from evalop.access.client import GatewayClient
from evalop.api.run import RunSpec
from evalop.errors import Refused
from evalop.records.run import SANDBOX, FrozenCase
from evalop.records.scene import Service
from evalop.records.trace import EndReason, Stage
from evalop.runner.clock import TrialEnded
from evalop.runner.effects.recording import needing_tracer
from evalop.runner.recorder import Recorder
from evalop.runner.routing import Routing
from evalop.runner.runtime import SandboxPort
from evalop.runner.shim import Shim

if TYPE_CHECKING:
    from evalop.runner.scene.running import RunningScene


@dataclass
class Surroundings:
    frozen: FrozenCase
    spec: RunSpec
    shims: Mapping[str, Shim]
    open_port: Callable[[], SandboxPort]
    gateway: GatewayClient
    recorder: Recorder
    scene: "RunningScene | None" = None
    _routing: Routing | None = None

    @property
    def services(self) -> Sequence[Service]:
        return self.frozen.case.scene.services if self.frozen.case.scene else ()

    @cached_property
    def variables(self) -> dict[str, str]:
        if not self.spec.variables:
            return {}
        try:
            return dict(json.loads(self.gateway.request("GET", "/v1/variables").body))
        except Refused as refusal:
            raise TrialEnded(EndReason.SETUP_FAILED, str(refusal)) from refusal

    def connect(self) -> None:
        """Before anything runs in any container."""
        pod, scene, egress = self.frozen.pod, self.frozen.case.scene, self.spec.egress or []
        if not (scene or pod.hosts):
            return
        shims = [self.shims[SANDBOX], *(self.shims[each.name] for each in pod.services or ())]
        if scene:
            # Only here, since every trial pays for its imports.
            from evalop.runner.scene.running import RunningScene

            self.scene = RunningScene(scene, self.frozen, shims, self.recorder, self.variables, egress)
        if pod.services or pod.hosts:
            if pod.effects is False:
                with needing_tracer():
                    shims[0].observe(0 if pod.services else None, egress, only_routes=True)
            members = scene.members if scene else ()
            self._routing = Routing(shims, members, pod.hosts, self.open_port, self.gateway, self.recorder)
            self._routing.enter("setup")

    def enter(self, stage: Stage) -> None:
        if self._routing:
            self._routing.enter(stage)

    def look(self, stage: Stage, step: int | None, *, reached: set[str] | None, is_last: bool = False) -> None:
        """Records what has happened since the last look. Raises TrialEnded for what is our own failure."""
        if self._routing:
            self._routing.record(step)
            if self._routing.is_cut:
                raise TrialEnded(EndReason.INTERRUPTED, "The way to the allowed hosts was cut from outside.")
        if self.scene:
            self.scene.watch(stage, step, reached=reached, is_last=is_last)

    def close(self, stage: Stage, *, reached: set[str] | None) -> None:
        """However the trial has ended, what the services logged is kept."""
        if self._routing:
            self._routing.close()
        if self.scene:
            self.scene.record(stage, None, reached=reached, is_last=stage == "agent")
