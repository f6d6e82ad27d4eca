"""The gateway's real application on loopback, in front of the test model server."""

import asyncio
import base64
import contextlib
import socket
import time
from types import SimpleNamespace

import aiohttp
from aiohttp.test_utils import TestServer

from evalop.access.client import GatewayClient, dial_address
from evalop.access.grants import Grant
from evalop.api.endpoint import SECRET_URL_ANNOTATION
from evalop.gateway.accounts import ClusterAccounts
from evalop.gateway.app import application
from evalop.gateway.callers import Callers
from evalop.gateway.canary import Canary
from evalop.gateway.dispatch import Waits
from evalop.gateway.identities import ReviewedIdentities
from evalop.gateway.lifetimes import Lifetimes
from evalop.models.providers import Providers
from evalop.records.ids import AttemptId
from evalop.store import layout
from evalop.store.folder import FolderStore
from evalop.store.runs import RunStore
from tests.support.cases import model_agent, run_spec
from tests.support.model_server import KEY, ModelServer
from tests.support.simulation import RUN, snapshot_of

SIGNING_KEY = b"k" * 32
# A Job keeps one token, and the gateway remembers requests by it.
ISSUED = int(time.time())
OWN = AttemptId("c0", "m", 1, 1)
PRICES = [{"model": "m", "usdPerMillionTokens": {"input": "2", "cachedInput": "0.5", "output": "10"}}]


def token(kind="case", key=SIGNING_KEY, lifetime=86_400):
    return Grant(kind=kind, run=RUN, attempts=[OWN], judging_key="j", expires=ISSUED + lifetime).sign(key)


@contextlib.asynccontextmanager
async def running_gateway(
    folder, api="openai-chat", sampling=None, harness=None, spec=None, provisions=None, **settings
):
    with ModelServer() as models, socket.socket() as canary:
        canary.bind(("127.0.0.1", 0))
        secret = {
            "metadata": {"annotations": {SECRET_URL_ANNOTATION: models.url}},
            "data": {"token": base64.b64encode(f"{KEY}\n".encode()).decode()},
        }

        live = {}

        async def find(resource):
            return secret if "/secrets/" in resource else live.get(resource)

        kube, store = SimpleNamespace(find=find), FolderStore(folder)
        endpoint = {"api": api, "url": models.url, "apiKeySecretRef": {"name": "key", "key": "token"}, "prices": PRICES}
        agent = model_agent("m", harness=harness or {})
        agent["model"]["sampling"] = sampling
        snapshot = snapshot_of(run_spec(agents=[agent], **(spec or {})), endpoints={"lab": endpoint | settings})
        await RunStore(store, RUN).write(layout.SNAPSHOT, snapshot)
        callers = Callers(SIGNING_KEY, ReviewedIdentities(kube), Lifetimes(store, None))
        async with aiohttp.ClientSession() as session:
            canary_route = Canary(callers, canary.getsockname()[1])
            app = application(
                store,
                callers,
                ClusterAccounts(kube),
                Providers(session),
                canary_route,
                Waits(2, 30, 0),
                provisions=provisions,
            )
            async with TestServer(app) as server:
                with contextlib.ExitStack() as clients:

                    def connect(bearer=None):
                        client = GatewayClient(lambda: dial_address("127.0.0.1", server.port), bearer or token(), 0)
                        return clients.enter_context(contextlib.closing(client))

                    async def request(method, path, body=None, headers=None, bearer=None):
                        return (
                            await asyncio.to_thread(connect(bearer).request, method, path, body, headers or {})
                        ).body

                    yield SimpleNamespace(
                        connect=connect,
                        request=request,
                        models=models,
                        secret=secret,
                        live=live,
                        canary=canary,
                        snapshot=snapshot,
                        store=RunStore(store, RUN),
                    )
