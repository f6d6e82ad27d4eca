"""The installed gateway and store, under many episodes that each call a model every five seconds."""

import asyncio
import base64
import json
import os
import statistics
import subprocess
import sys
import time
import uuid
from pathlib import Path

import aiohttp

from evalop.access.grants import Grant
from evalop.access.protocol import PORT, REQUEST_ID_HEADER
from evalop.records.ids import AttemptId, RunId
from evalop.records.trace import ResultEvent, TraceChunk
from evalop.store import layout
from evalop.store.runs import RunStore
from evalop.store.s3 import S3Store
from tests.cluster.lab import SYSTEM, bucket, kubectl, new_lab
from tests.perf.cpu import cpu_for_each
from tests.perf.release import both_versions
from tests.perf.rows import Row, ratios, spread
from tests.perf.scale import bundled_store
from tests.perf.timing import await_quiet
from tests.support.cases import model_agent, run_spec
from tests.support.model_server import KEY, ModelServer, say
from tests.support.programs import eventually
from tests.support.simulation import snapshot_of

_INTERVAL_SECONDS = 5
_CALLS = 12
_REQUEST = json.dumps({"model": "worker", "messages": [{"role": "user", "content": "word " * 4000}]}).encode()
_CHUNK = TraceChunk(events=[ResultEvent(step=1, output="word " * 200)]).as_bytes()


async def _episode(offset, call):
    """On its own connection, as a runner is."""
    times, began = [], time.monotonic() + offset
    async with aiohttp.ClientSession(raise_for_status=True) as http:
        for number in range(_CALLS):
            await asyncio.sleep(began + number * _INTERVAL_SECONDS - time.monotonic())
            times.append(await call(http, number))
    return times


async def _timed_call(http, url, headers):
    started = time.monotonic()
    async with http.post(url, data=_REQUEST, headers=headers) as reply:
        assert b"Done." in await reply.read()
    return 1000 * (time.monotonic() - started)


async def _all(calls):
    episodes = (_episode(1 + _INTERVAL_SECONDS * number / len(calls), call) for number, call in enumerate(calls))
    return [each for times in await asyncio.gather(*episodes) for each in times]


def _token(run, attempt, key):
    return Grant(kind="case", run=run, attempts=[attempt], expires=int(time.time()) + 3600).sign(key)


def _through_gateway(address, attempt, token, port=PORT):
    login, base = {"Authorization": f"Bearer {token}"}, f"http://{address}:{port}/v1"

    async def call(http, number):
        took = await _timed_call(
            http, f"{base}/models/agent?attempt={attempt}", login | {REQUEST_ID_HEADER: uuid.uuid4().hex}
        )
        await http.put(f"{base}/objects/{layout.chunk(attempt, number)}", data=_CHUNK, headers=login)
        return took

    return call


def _peak_mebibytes():
    status = kubectl(SYSTEM, "exec", "evalop-gateway-0", "--", "grep", "VmHWM", "/proc/1/status")
    return int(status.split()[1]) / 1024


def many_episodes(settings):
    episodes = round(500 * settings.size)
    with new_lab() as lab, ModelServer(os.environ["EVALOP_DEV_HOST_ADDRESS"], keeps_alive=True) as models:
        models.models["worker"] = lambda _: models.requests.clear() or say("Done.")
        lab.secret(models.url)
        lab.endpoint(models.url)
        suspended = lab.run("episodes", [model_agent("worker")], suspend=True)
        prefix = eventually(lambda: suspended.status.get("results")).removeprefix("s3://evalop/")
        run = RunId(*prefix.split("/")[1:4])
        address = kubectl(SYSTEM, "get", "service", "evalop-gateway", "-o", "jsonpath={.spec.clusterIP}")
        key = base64.b64decode(kubectl(SYSTEM, "get", "secret", "evalop-signing-key", "-o", "jsonpath={.data.key}"))
        await_quiet()

        def directly(http, _):
            return _timed_call(http, f"{models.url}/chat/completions", {"Authorization": f"Bearer {KEY}"})

        direct = asyncio.run(_all([directly] * episodes))
        attempts = (AttemptId(f"c{number}", "worker", 1, 1) for number in range(episodes))
        with cpu_for_each(episodes * _CALLS):
            relayed = asyncio.run(_all([_through_gateway(address, it, _token(run, it, key)) for it in attempts]))
        with bucket() as s3:
            chunks = sum(1 for _ in s3.objects.filter(Prefix=prefix + layout.TRACES))
            *_, last_page = s3.objects.filter(Prefix=prefix + layout.LEDGER)
            charged = json.load(last_page.get()["Body"])["totals"][0]["spend"]["calls"]
    medians, load = [statistics.median(each) for each in (relayed, direct)], f"gateway with {episodes} episodes"
    slowest = statistics.quantiles(relayed, n=100)[-1]
    detail = f"{medians[0]:.1f} against {medians[1]:.1f} ms; 99th percentile {slowest:.0f} ms"
    lost = abs(len(relayed) - chunks) + abs(len(relayed) - charged)
    return [
        Row(f"{load}: ms added at the median", [medians[0] - medians[1]], "<", 20, detail),
        Row(f"{load}: peak MiB", [_peak_mebibytes()], "<", 500),
        Row(f"{load}: charges and trace chunks lost", [lost], "<=", 0, f"of {len(relayed)} each"),
    ]


def _cpu_seconds(process):
    return sum(map(int, Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13])) / os.sysconf(
        "SC_CLK_TCK"
    )


async def _without_pause(calls, first, count):
    async def episode(call):
        async with aiohttp.ClientSession(raise_for_status=True) as http:
            for number in range(first, first + count):
                await call(http, number)

    await asyncio.gather(*map(episode, calls))


def _calls_a_cpu_second(program, environment, place, models, count):
    """Each with its trace chunk. The store and the load share the machine, so the gateway's CPU time counts."""
    run = RunId("lab-rate", "rate", str(uuid.uuid4()))
    snapshot = snapshot_of(run_spec(agents=[model_agent("worker")]), run=run, endpoints={"lab": {"url": models.url}})
    asyncio.run(RunStore(S3Store("s3://evalop", place), run).write(layout.SNAPSHOT, snapshot))
    attempts = [AttemptId(f"c{number}", "worker", 1, 1) for number in range(50)]
    words = [sys.executable, Path(__file__).with_name(program), place, KEY, *map(str, [run, *attempts])]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=environment) as gateway:
        try:
            port, *tokens = gateway.stdout.readline().split()
            calls = [_through_gateway("127.0.0.1", *each, port) for each in zip(attempts, tokens, strict=True)]
            asyncio.run(_without_pause(calls, 0, 10))
            before = _cpu_seconds(gateway.pid)
            asyncio.run(_without_pause(calls, 10, count))
            return len(calls) * count / (_cpu_seconds(gateway.pid) - before)
        finally:
            gateway.terminate()


def calls_on_one_core(settings):
    place, count = bundled_store(), round(60 * settings.size)
    with both_versions() as versions, ModelServer(keeps_alive=True) as models:
        models.models["worker"] = lambda _: models.requests.clear() or say("Done.")
        programs = [("gateway_process.py", each) for each in versions]
        programs.append(("bare_relay.py", os.environ | {"MODEL_URL": models.url}))
        rounds = [
            [_calls_a_cpu_second(*each, place, models, count) for each in programs] for _ in range(settings.rounds)
        ]
    ours, theirs, bare = zip(*rounds, strict=True)
    detail = f"{spread(ours)} against {spread(theirs)} calls a second; a bare relay makes {spread(bare)}"
    return [Row("the gateway's model calls on one core, over the release's", ratios(ours, theirs), ">=", 2, detail)]
