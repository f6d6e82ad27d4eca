"""Whether the store's second transport pays for itself: this process's CPU for the same requests, through each."""

import asyncio
import contextlib
import os
import time

from evalop.store.s3 import S3Store
from tests.cluster.lab import SYSTEM, kubectl, store_keys
from tests.perf.rows import Row, ratios, spread

_OBJECTS, _AT_ONCE = 1000, 8


async def _cpu_milliseconds(place, *, is_signed):
    store = S3Store("s3://evalop/perf-transports", place)

    async def work(keys):
        for key in keys:
            await store.put(key, content := os.urandom(2000))
            assert await store.get(key) == content

    async with store.serving() if is_signed else contextlib.nullcontext():
        await work(["first"])
        started = time.process_time()
        await asyncio.gather(*(work(map(str, range(each, _OBJECTS, _AT_ONCE))) for each in range(_AT_ONCE)))
        return 1000 * (time.process_time() - started) / (2 * _OBJECTS)


def transports(settings):
    os.environ.update(store_keys(), AWS_DEFAULT_REGION="us-east-1")
    place = f"http://{kubectl(SYSTEM, 'get', 'service', 'evalop-store', '-o', 'jsonpath={.spec.clusterIP}')}:8333"
    rounds = [
        [asyncio.run(_cpu_milliseconds(place, is_signed=it)) for it in (False, True)] for _ in range(settings.rounds)
    ]
    plain, signed = zip(*rounds, strict=True)
    detail = f"{spread(plain, ' ms')} against {spread(signed, ' ms')}"
    return [Row("CPU for a store request: boto3 over the signed transport", ratios(plain, signed), ">=", 2, detail)]
