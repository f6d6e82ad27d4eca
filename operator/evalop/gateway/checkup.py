"""The route by which `evalop doctor` learns how the installation is set up, and whether its store works."""

import uuid

from aiohttp import web

from evalop import __version__
from evalop.access.protocol import RUNNER_ACCOUNT
from evalop.access.reports import Checkup
from evalop.errors import StoreError
from evalop.gateway.callers import Callers
from evalop.gateway.user_routes import NAMESPACE_ROUTE
from evalop.service.settings import ServiceSettings
from evalop.store.base import Store


async def store_fault(store: Store) -> str | None:
    folder, content = f"checkups/{uuid.uuid4().hex}/", b"{}"
    key = f"{folder}probe.json"
    try:
        # Without the right to list, S3 answers 403 for what is merely absent.
        await store.get(key)
        await store.put(key, content)
        found, listed = await store.get(key), await store.keys(folder)
        await store.delete(key)
    except StoreError as error:
        return str(error)
    if found != content or listed != [key]:
        return f"The store {store.url} does not give back, or does not list, an object that was just written."
    return None


def checkup_routes(settings: ServiceSettings, store: Store, callers: Callers) -> list[web.RouteDef]:
    async def check(request: web.Request) -> web.Response:
        await callers.require_account(request, request.match_info["namespace"], RUNNER_ACCOUNT)
        checkup = Checkup(
            version=__version__,
            store=store.url,
            store_fault=await store_fault(store),
            benchmark_images=settings.benchmark_images,
            sandbox_images=settings.sandbox_images,
        )
        return web.json_response(checkup.as_data())

    return [web.post(f"{NAMESPACE_ROUTE}/checkup", check)]
