"""A gateway on a real store. It imports only what the release has too, and prints its port and key."""

import asyncio
import sys

from evalop.local.gateway import local_gateway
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


async def _serve(place, key):
    async with S3Store("s3://evalop", place).serving() as store, local_gateway(store, _Accounts(key)) as gateway:
        print(gateway.port, gateway.signing_key.hex(), flush=True)
        await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(_serve(*sys.argv[1:]))
