"""A gateway on a real store. It imports only what the release has too, and prints its port and Jobs' tokens."""

import asyncio
import sys
import time

from evalop.access.grants import Grant
from evalop.local.gateway import local_gateway
from evalop.records.ids import AttemptId, RunId
from evalop.store.s3 import S3Store


class _Accounts:
    def __init__(self, key):
        self._key = key

    async def key_for(self, *_, **__):
        return self._key

    async def with_headers(self, namespace, name, endpoint, fresh):
        return endpoint

    async def limits_of(self, *_):
        return None


async def _serve(place, key, run, *attempts):
    async with S3Store("s3://evalop", place).serving() as store, local_gateway(store, _Accounts(key)) as gateway:
        claims = {"kind": "case", "run": RunId(*run.split("/")), "expires": int(time.time()) + 3600}
        grants = (Grant(attempts=[AttemptId.parse(each)], **claims) for each in attempts)
        print(gateway.port, *(each.sign(gateway.signing_key) for each in grants), flush=True)
        await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(_serve(*sys.argv[1:]))
