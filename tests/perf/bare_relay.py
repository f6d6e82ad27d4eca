"""In place of the gateway: its HTTP libraries and its store, with no check, limit, ledger or metric."""

import asyncio
import os
import sys

import aiohttp
from aiohttp import web

from evalop.store.s3 import S3Store


async def _serve(place, key, run, *attempts):
    url, login = f"{os.environ['MODEL_URL']}/chat/completions", {"Authorization": f"Bearer {key}"}

    async def call(request):
        async with http.post(url, data=await request.read(), headers=login) as reply:
            return web.Response(body=await reply.read())

    async def put(request):
        await store.put(f"runs/{run}/{request.match_info['key']}", await request.read())
        return web.Response(status=204)

    async with S3Store("s3://evalop", place).serving() as store, aiohttp.ClientSession() as http:
        (app := web.Application()).add_routes(
            [web.post("/v1/models/agent", call), web.put("/v1/objects/{key:.+}", put)]
        )
        await (runner := web.AppRunner(app, access_log=None)).setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        # It reads no token, so any word serves as one.
        print(runner.addresses[0][1], *attempts, flush=True)
        await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(_serve(*sys.argv[1:]))
