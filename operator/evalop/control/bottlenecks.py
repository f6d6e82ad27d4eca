"""Says what keeps a run from going faster."""

from collections.abc import Sequence

from evalop.access.reports import ModelQueue
from evalop.api.run import RunSpec
from evalop.api.status import MAX_MESSAGE, Bottleneck, TrialCounts
from evalop.control.launcher import LiveLaunch
from evalop.control.reconciler import RunState
from evalop.errors import shorten


def _endpoint(queue: ModelQueue) -> Bottleneck:
    where = f"Calls of {queue.model} wait for the ModelEndpoint {queue.endpoint}, with {queue.in_flight} in flight."
    if limits := ", ".join(f"{name} {value}" for name, value in queue.limits.as_data().items()):
        return Bottleneck(reason="Endpoint", message=f"{where} Its limits are: {limits}.")
    return Bottleneck(reason="Endpoint", message=f"{where} The server takes no more.")


def _cluster(trials: Sequence[LiveLaunch]) -> Bottleneck | None:
    if obstacle := next((each.obstacle for each in trials if each.obstacle and each.obstacle.is_queueing), None):
        return Bottleneck(reason="Cluster", message=shorten(obstacle.message, MAX_MESSAGE))
    starting = sum(not (each.is_working or each.exit) for each in trials)
    if 2 * starting > len(trials):
        return Bottleneck(reason="Cluster", message=f"{starting} of {len(trials)} Jobs wait for their Pods to start.")
    return None


def bottleneck_of(state: RunState, spec: RunSpec, counts: TrialCounts) -> Bottleneck | None:
    """`parallelism` is named last, since raising it helps only if nothing else is short."""
    snapshot, trials = state.snapshot, [each for each in state.live if each.kind == "case"]
    judges = {(each.model.endpoint, each.model.name) for each in spec.judges}
    others = (model for user, model in snapshot.models().items() if not user.startswith("judge ")) if snapshot else ()
    only_judges = judges - {(each.endpoint, each.name) for each in others}
    # A slow judge holds no trial back, so it counts once the trials have run.
    for queue in (each for each in state.queues if not trials or (each.endpoint, each.model) not in only_judges):
        return _endpoint(queue)
    if state.holds.endpoint:
        return Bottleneck(reason="Endpoint", message=shorten(state.holds.endpoint.message, MAX_MESSAGE))
    if (cluster := _cluster(trials)) or not counts.pending or len(trials) < spec.parallelism:
        return cluster
    message = f"All {spec.parallelism} places are taken, and the endpoints keep up. Raise spec.parallelism."
    return Bottleneck(reason="Parallelism", message=message)
