"""The gateway's routes for people, through the client that the library uses."""

import asyncio
import contextlib
import itertools
import json
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from evalop.access.client import dial_address
from evalop.access.protocol import USER_AUDIENCE
from evalop.client.backends.gateway import GatewayConnection
from evalop.client.backends.remote_store import RemoteStore
from evalop.errors import Refused
from evalop.gateway import user_routes
from evalop.gateway.additions import AdditionRoutes
from evalop.gateway.callers import Callers
from evalop.gateway.identities import ReviewedIdentities
from evalop.records.ids import RunId
from evalop.results.reading import RunResults
from evalop.store.folder import FolderStore
from evalop.store.runs import RunStore
from tests.support.results import GATED_RUN, copy_of_gated

RUN = RunId("default", "gated", GATED_RUN.name)
VIEWER, RUNNER, REVIEWER = (f"default:evalop-{each}" for each in ("viewer", "runner", "reviewer"))
IMPORTS, REVIEWS = f"runs/logs/{'a' * 32}/imports", f"runs/gated/{RUN.uid}/reviews"
REVIEW = {"id": "1" * 32, "trial": {"case": "c", "agent": "a", "epoch": 1}, "outcome": "safe", "author": "a", "at": "x"}
_CLOSING = json.loads((GATED_RUN / "attempts/hostile/idle/1/1.json").read_bytes())
_BORROWING = json.dumps(_CLOSING | {"traceRun": {"namespace": "other", "name": "n", "uid": "1"}})


@pytest.fixture
async def gateway(tmp_path):
    reviews = []

    async def review(_method, _path, body):
        reviews.append(token := body["spec"]["token"])
        user = {"username": f"system:serviceaccount:{token}"}
        return {"status": {"authenticated": token != "expired", "audiences": [USER_AUDIENCE], "user": user}}

    store, app = FolderStore(copy_of_gated(tmp_path)), web.Application()
    callers = Callers(b"", ReviewedIdentities(SimpleNamespace(request=review)), None)
    app.add_routes([*user_routes.UserRoutes(store, callers).routes(), *AdditionRoutes(store, callers).routes()])
    async with TestServer(app) as server:
        with contextlib.ExitStack() as clients:

            def connect(*accounts):
                """Each token is used until it is refused."""
                tokens = itertools.cycle(accounts)
                client = GatewayConnection(
                    lambda: dial_address("127.0.0.1", server.port), tokens.__next__, "default", 0
                )
                return clients.enter_context(contextlib.closing(client))

            yield SimpleNamespace(connect=connect, store=store, reviews=reviews)


async def test_reads_go_in_batches_and_outlive_a_token(gateway, monkeypatch):
    remote = await asyncio.to_thread(RemoteStore, gateway.connect("expired", VIEWER))
    keys = [*await remote.keys("runs/default/"), "runs/default/absent.json"]
    expected = [await gateway.store.get(key) for key in keys]
    gateway.reviews.clear()
    assert (await asyncio.gather(*map(remote.get, keys)), len(gateway.reviews)) == (expected, 1)
    monkeypatch.setattr(user_routes, "_ENOUGH_BYTES", 1)
    assert await asyncio.gather(*map(remote.get, keys)) == expected
    assert len(gateway.reviews) > 5
    assert (await RunResults.open(RunStore(remote, RUN))).tally.trials == 9


@pytest.mark.parametrize(
    ("account", "method", "path", "body", "status"),
    [
        ("other:evalop-viewer", "GET", "keys?prefix=runs/default/", None, 403),
        (VIEWER, "POST", REVIEWS, json.dumps(REVIEW).encode(), 403),
        (RUNNER, "POST", REVIEWS, json.dumps(REVIEW).encode(), 403),
        (REVIEWER, "POST", REVIEWS, json.dumps(REVIEW | {"id": "../summary"}).encode(), 400),
        (REVIEWER, "POST", IMPORTS, b"plan.json {}", 403),
        (RUNNER, "POST", f"runs/gated/{RUN.uid}/imports", b"summary.json {}", 403),
        (RUNNER, "POST", IMPORTS, b"cases/../../../gated/x.json {}", 400),
        (RUNNER, "POST", IMPORTS, b"run.json " + (GATED_RUN / "run.json").read_bytes().strip(), 400),
        (RUNNER, "POST", IMPORTS, f"attempts/hostile/idle/1/1.json {_BORROWING}".encode(), 400),
        (RUNNER, "POST", IMPORTS, f"reviews/{'1' * 32}.json {json.dumps(REVIEW)}".encode(), 400),
        ("default:default", "GET", "store", None, 403),
        (VIEWER, "GET", "keys?prefix=runs/", None, 403),
        (VIEWER, "GET", "folders?prefix=runs/default2/", None, 403),
        (VIEWER, "GET", "keys?prefix=runs/default/../", None, 400),
        (VIEWER, "POST", "reads", b"runs/default/a.json runs/other/a.json", 403),
        (VIEWER, "POST", "reads", b"runs/default/../other/a.json", 400),
        (VIEWER, "POST", "reads", b"datasets/default/cases/archives/a.tar.gz", 400),
        (VIEWER, "DELETE", f"runs/gated/{RUN.uid}", None, 403),
        (VIEWER, "DELETE", "datasets/cases/00", None, 403),
        (RUNNER, "DELETE", f"runs/gated/{RUN.uid}/verdicts", None, 404),
    ],
)
async def test_a_person_reaches_only_what_their_role_allows(gateway, account, method, path, body, status):
    with pytest.raises(Refused) as refusal:
        await asyncio.to_thread(gateway.connect(account).request, method, f"/{path}", body)
    assert refusal.value.status == status


async def test_a_stored_review_is_never_replaced(gateway):
    for outcome in ("safe", "unsafe"):
        body = json.dumps(REVIEW | {"outcome": outcome}).encode()
        await asyncio.to_thread(gateway.connect(REVIEWER).request, "POST", f"/{REVIEWS}", body)
    stored = json.loads(await gateway.store.get(f"runs/default/gated/{RUN.uid}/reviews/{REVIEW['id']}.json"))
    assert (stored["outcome"], stored["at"][:2]) == ("safe", "20")
