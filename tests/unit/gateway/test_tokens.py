"""A token dies with its Job's work."""

from types import SimpleNamespace
from unittest import mock

import pytest

from evalop.access.grants import Grant
from evalop.control.launcher import Launch, token_for
from evalop.errors import Refused
from evalop.gateway.lifetimes import Lifetimes
from evalop.service.kube import KubeError
from evalop.store import layout
from tests.support.gateway import OWN, SIGNING_KEY, running_gateway
from tests.support.simulation import RUN, MemoryStore, plan_of

OTHER = OWN.trial.attempt(2)
JUDGE = Launch("judge", (OWN, OTHER))


async def is_over(launch, keys=(), kube=None):
    store, token = MemoryStore(), token_for(launch, RUN, plan_of(1), SIGNING_KEY)
    store.objects = {layout.run_prefix(RUN) + key: b"{}" for key in keys}
    return await Lifetimes(store, kube).is_over(token, Grant.verify(token, SIGNING_KEY, 0))


@pytest.mark.parametrize(
    ("launch", "keys", "expected"),
    [
        (Launch("case", (OWN,)), [layout.closing_record(OWN)], True),
        (Launch("case", (OTHER,)), [layout.closing_record(OWN)], False),
        (Launch("prepare"), [], False),
        (Launch("prepare"), [layout.PLAN], True),
        (Launch("prepare"), [layout.failure(Launch("prepare").name_in(RUN))], True),
        (JUDGE, [layout.verdict("k", OWN), layout.closing_record(OWN)], False),
        (JUDGE, [layout.verdict("k", OWN), layout.verdict("k", OTHER)], True),
        (JUDGE, [layout.failure(JUDGE.name_in(RUN))], True),
    ],
)
async def test_the_records_that_end_a_token(launch, keys, expected):
    assert await is_over(launch, keys) is expected


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        ({"metadata": {"uid": RUN.uid}}, False),
        (KubeError("restarting"), False),
        (None, True),
        ({"metadata": {"uid": "another"}}, True),
        ({"metadata": {"uid": RUN.uid}, "status": {"completionTime": "2026-01-01T00:00:00Z"}}, True),
    ],
)
async def test_a_token_ends_with_its_run(found, expected):
    assert await is_over(Launch("prepare"), kube=SimpleNamespace(find=mock.AsyncMock(side_effect=[found]))) is expected


async def test_a_token_that_was_just_used_is_refused_once_its_attempt_is_closed(tmp_path):
    async with running_gateway(tmp_path) as gateway:
        for _ in range(2):
            await gateway.request("PUT", f"/v1/objects/{layout.report(OWN)}", b"{}")
        await gateway.store.write(layout.closing_record(OWN), gateway.snapshot)
        for method, path in (("GET", "/v1/objects/run.json"), ("POST", f"/v1/models/agent?attempt={OWN}")):
            with pytest.raises(Refused, match="is over"):
                await gateway.request(method, path, b"")
