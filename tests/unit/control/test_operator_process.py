"""Election, missed events, status writes and liveness, against an API server reduced to dictionaries."""

import asyncio
import copy
import itertools
import time
from types import SimpleNamespace
from unittest import mock

import pytest

from evalop.control.kubernetes import jobs, manifests, supervisor
from evalop.control.kubernetes.health import Health
from evalop.control.kubernetes.installation import OperatorSettings
from evalop.control.kubernetes.leadership import Election, LeadershipLost
from evalop.control.kubernetes.worker import RunWorker
from evalop.control.launcher import Launch, Obstacle
from evalop.control.reconciler import RunState
from evalop.control.status import describe
from evalop.records.base import timestamp
from evalop.records.run import PodPlan
from evalop.service.kube import KubeError
from evalop.state.endings import Cause
from tests.support.clock import on_fake_clock
from tests.support.simulation import RUN, MemoryStore

SETTINGS = OperatorSettings(
    store_url="s3://b", signing_key="k" * 32, namespace="system", gateway_host="g", image="evalop"
)


class Leases:
    def __init__(self, shared):
        self.shared, self.is_cut_off, self.methods = shared, False, []

    def send(self, method):
        self.methods.append(method)
        if self.is_cut_off:
            raise KubeError("unreachable")

    async def find(self, _):
        self.send("GET")
        found = copy.deepcopy(self.shared.get("lease"))
        await asyncio.sleep(0.01)
        return found

    async def request(self, method, _resource, body):
        self.send(method)
        version = self.shared["lease"]["metadata"]["resourceVersion"] if self.shared else None
        if body["metadata"].get("resourceVersion") != version:
            raise KubeError("conflict", 409)
        self.shared["lease"] = {**body, "metadata": {"resourceVersion": (version or 0) + 1}}
        return copy.deepcopy(self.shared["lease"])


def test_one_replica_leads_and_one_that_is_cut_off_stops_before_the_other_starts():
    async def scenario():
        shared, history = {}, []
        clients = {name: Leases(shared) for name in "ab"}

        async def replica(name):
            async def work():
                history.append(f"{name} starts")
                await asyncio.sleep(500)

            election = Election(clients[name], "system", name)
            await election.lead(work, lambda: history.append(f"{name} stops"))
            await election.hand_over(lambda: asyncio.sleep(1))

        first, second = (asyncio.create_task(replica(name)) for name in "ab")
        await asyncio.sleep(200)
        assert history == ["a starts"]
        clients["a"].is_cut_off = True
        with pytest.raises(LeadershipLost):
            await first
        await second
        assert history == ["a starts", "a stops", "b starts", "b stops"]
        assert shared["lease"]["spec"]["holderIdentity"] == ""

    on_fake_clock(scenario())


@pytest.mark.parametrize("begins", range(10, 16))
def test_a_leader_outlasts_an_api_server_that_is_away_for_over_15_seconds(begins):
    async def scenario():
        client = Leases({})
        leading = asyncio.create_task(Election(client, "system", "a").lead(lambda: asyncio.sleep(60), lambda: None))
        await asyncio.sleep(begins)
        client.is_cut_off = True
        await asyncio.sleep(15.5)
        client.is_cut_off = False
        await leading
        assert client.shared["lease"]["spec"]["holderIdentity"] == "a"

    on_fake_clock(scenario())


def test_a_renewal_is_one_request_and_never_overwrites_another_holder():
    async def scenario():
        client = Leases(shared := {})
        leading = asyncio.create_task(Election(client, "system", "a").lead(asyncio.Event().wait, lambda: None))
        await asyncio.sleep(16)
        assert client.methods == ["GET", "POST", "PUT", "PUT", "PUT"]
        await Leases(shared).request("PUT", "", {**shared["lease"], "spec": {"holderIdentity": "b"}})
        with pytest.raises(LeadershipLost):
            await leading
        assert shared["lease"]["spec"] == {"holderIdentity": "b"}

    on_fake_clock(scenario())


def test_the_lease_is_not_handed_over_while_a_write_may_land_nor_by_a_standby():
    async def scenario():
        leader, standby = (Election(Leases(shared), "system", name) for shared in [{}] for name in "ab")
        await leader.lead(lambda: asyncio.sleep(1), lambda: None)
        await standby.hand_over(lambda: asyncio.sleep(0))
        await leader.hand_over(asyncio.Event().wait)
        assert leader._kube.shared["lease"]["spec"]["holderIdentity"] == "a"

    on_fake_clock(scenario())


def test_a_refused_lease_is_told_once_and_makes_the_operator_unready(caplog):
    async def scenario():
        election = Election(
            SimpleNamespace(find=mock.AsyncMock(side_effect=KubeError("forbidden", 403))), "system", "a"
        )
        leading = asyncio.create_task(election.lead(asyncio.Event().wait, lambda: None))
        await asyncio.sleep(60)
        leading.cancel()
        assert (election.is_refused, caplog.text.count("evalop-operator-lease")) == (True, 1)

    on_fake_clock(scenario())


def test_the_health_poller_outlives_any_error_and_says_so(monkeypatch):
    async def scenario():
        monkeypatch.setattr("evalop.control.kubernetes.health._RESTART_SECONDS", -1)
        gateway = SimpleNamespace(report=mock.AsyncMock(side_effect=[ValueError("odd"), []]))
        health = Health(gateway, MemoryStore())
        polling = asyncio.create_task(health.poll_forever(list))
        await asyncio.sleep(1)
        assert health.outage.reason == "OperatorError"
        await asyncio.sleep(5)
        polling.cancel()
        assert health.outage is None

    on_fake_clock(scenario())


async def test_a_job_whose_deletion_no_event_reported_is_noticed_by_the_next_list(monkeypatch):
    job = manifests.job(
        RUN, Launch("prepare"), None, manifests.JobConnection("evalop", "10.0.0.1", "token", True), SETTINGS
    )
    job["metadata"] |= {"resourceVersion": "1", "uid": "u", "creationTimestamp": timestamp(time.time())}
    foreign = {"metadata": {"name": "foreign", "labels": job["metadata"]["labels"]}}
    listed = {"jobs": [job, foreign], "pods": []}

    async def items(resource, **_):
        return listed[resource.rpartition("/")[2]]

    monkeypatch.setattr(jobs, "_RELIST_SECONDS", -1)
    launcher = jobs.JobLauncher(RUN, SimpleNamespace(kube=SimpleNamespace(items=items), settings=SETTINGS))
    assert [launch.exit for launch in await launcher.observe()] == [None]
    listed["jobs"] = []
    assert [launch.exit.cause for launch in await launcher.observe()] == [Cause.DISRUPTED]


async def test_liveness_fails_when_a_reconcile_hangs(monkeypatch):
    async def hang(_):
        await asyncio.Event().wait()

    store, health = SimpleNamespace(url="", get=hang), SimpleNamespace(outage=None)
    kube = SimpleNamespace(items=lambda resource, **_: hang(resource))
    watching = supervisor.Supervisor(SimpleNamespace(kube=kube, store=store, health=health, settings=SETTINGS))
    monkeypatch.setattr(supervisor, "_STUCK_SECONDS", 0)
    assert watching.is_alive()
    spec = {"benchmark": {"name": "workspace"}}
    watching.notice_run(
        {"metadata": {"namespace": "lab", "name": "run", "uid": "0", "generation": 1}, "spec": spec}, False
    )
    await asyncio.sleep(0)
    assert not watching.is_alive()
    watching.stop()


@pytest.fixture
def publishing(monkeypatch):
    """A worker on a clock that the test moves, and the times at which it wrote the status."""
    clock, written = SimpleNamespace(now=0), []
    monkeypatch.setattr(
        "evalop.control.kubernetes.worker.time", SimpleNamespace(monotonic=lambda: clock.now, time=time.time)
    )

    async def request(method, *_, **__):
        if method == "PATCH":
            written.append(clock.now)

    installation = SimpleNamespace(kube=SimpleNamespace(request=request), store=MemoryStore(), settings=SETTINGS)
    return RunWorker(RUN, {"metadata": {}}, installation), clock, written


def running(obstacle=None, **fields):
    return describe(RunState(), None, obstacle, None, 1, "", 0).model_copy(update={"phase": "Running", **fields})


async def test_counts_are_written_every_2_seconds_at_first_and_every_10_later(publishing):
    worker, clock, written = publishing
    for second in range(300):
        clock.now = second
        await worker._publish(running(progress=f"{second}/300"))
    pauses = [later - earlier for earlier, later in itertools.pairwise(written)]
    assert (pauses[:10], pauses[-10:]) == ([2] * 10, [10] * 10)
    assert pauses == sorted(pauses)


@pytest.mark.parametrize(
    ("before", "after", "delay"),
    [
        (running(), running(phase="Judging"), 0),
        (running(), running(Obstacle("StoreUnreachable", "The store is away.")), 0),
        (running(Obstacle("StoreUnreachable", "The store is away.")), running(), 2),
        (running(), running(observed_generation=2), 2),
        (running(), running(progress="1/2"), 10),
    ],
)
async def test_in_an_old_run_only_counts_wait_long_to_be_written(publishing, before, after, delay):
    worker, clock, written = publishing
    clock.now = 1000
    await worker._publish(before)
    for second in range(1000, 1020):
        clock.now = second
        await worker._publish(after)
    assert written == [1000, 1000 + delay]


@pytest.mark.parametrize("locks", [True, False])
def test_a_trials_pod_gets_no_privilege_whatever_its_image_is_called(locks):
    plan = PodPlan(image="evil", cpu="1", memory="1Gi", disk="1Gi", trial_timeout="1m", command_timeout="1m")
    settings = SETTINGS.model_copy(update={"sandbox_settings": {"runtimeClassName": "kata"}})
    job = manifests.job(
        RUN, Launch("case"), plan, manifests.JobConnection("evalop", "10.0.0.1", "TOKEN", locks), settings
    )
    pod = job["spec"]["template"]["spec"]
    runner, sandbox = pod["containers"]
    assert (runner["image"], pod["automountServiceAccountToken"], pod["runtimeClassName"]) == ("evalop", False, "kata")
    assert runner["securityContext"]["capabilities"].get("add") == (["NET_ADMIN"] if locks else None)
    assert (sandbox["securityContext"]["capabilities"], "TOKEN" in str(sandbox)) == (
        {"drop": ["NET_RAW", "MKNOD"]},
        False,
    )
    assert {kind for volume in pod["volumes"] for kind in volume} == {"name", "emptyDir", "downwardAPI"}
    assert (pod["restartPolicy"], job["spec"]["backoffLimit"], job["metadata"]["ownerReferences"][0]["uid"]) == (
        "Never",
        0,
        RUN.uid,
    )
