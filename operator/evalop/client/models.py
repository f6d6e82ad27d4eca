"""Models that are named on the command line, and called with no gateway."""

import asyncio
import functools
import os
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.model_ref import ModelRef, Sampling
from evalop.api.run import Judge
from evalop.client.event_loop import run_sync
from evalop.errors import InputError, field_problems, require_known
from evalop.inputs.documents import read_text
from evalop.inputs.manifests import read_manifests
from evalop.local.keys import LocalAccounts
from evalop.models.apis import APIS
from evalop.models.failures import ModelFailure
from evalop.models.retries import Retries
from evalop.models.wire import Json
from evalop.plugins.panel import JudgeModel, Panel
from evalop.records.spending import Spend

_PATIENCE_SECONDS = 120


def _ask(endpoint: ModelEndpointSpec, model: ModelRef, key: str | None, request: Json) -> tuple[bytes, Spend]:
    import aiohttp

    from evalop.models.providers import Providers, provider_connector

    async def call() -> tuple[bytes, Spend]:
        pinned, retries = APIS[endpoint.api].pin(request, model, endpoint, epoch=1), Retries(_PATIENCE_SECONDS)
        async with aiohttp.ClientSession(connector=provider_connector()) as session:
            while True:
                try:
                    completion = await Providers(session).complete(endpoint, key, pinned)
                    return completion.body, Spend.of(completion.usage, endpoint.price_of(model.name))
                except ModelFailure as failure:
                    if (pause := retries.pause_after(failure)) is None:
                        raise
                await asyncio.sleep(pause)

    return run_sync(call())


def direct_panel(
    models: Sequence[str], url: str | None, api: str, key_variable: str | None, rubric: Path | None
) -> Panel:
    if bool(models) != bool(url) or (not models and (key_variable or rubric)):
        raise InputError("A judge needs both --judge MODEL and --url URL, and --api-key-env and --rubric need a judge.")
    key = os.environ.get(key_variable, "").strip() if key_variable else None
    if key == "":
        raise InputError(f"The environment variable {key_variable} is not set; put the API key in it.")
    require_known("API", [api], APIS)
    criteria = read_text(rubric, str(rubric)) if rubric else None
    panel = []
    try:
        for number, name in enumerate(models, 1):
            endpoint = ModelEndpointSpec.model_validate({"url": url, "api": api})
            model = ModelRef(endpoint="command-line", name=name)
            judge = Judge(name=f"judge-{number}", model=model, rubric=criteria)
            panel.append(JudgeModel(judge, endpoint, functools.partial(_ask, endpoint, model, key)))
    except ValidationError as error:
        raise InputError("\n".join(f"--{problem}" for problem in field_problems(error))) from error
    return panel


def model_of(manifest: Path, role: str, reference: str, max_tokens: int) -> JudgeModel:
    """`reference` is ENDPOINT/MODEL, or where the manifest has one ModelEndpoint, just the model."""
    advice = "Name one with --endpoints, or write it: evalop init --model MODEL --url URL"
    if not (endpoints := read_manifests([manifest], needs_run=False).endpoints if manifest.exists() else {}):
        raise InputError(f"{manifest}: is not a manifest with a ModelEndpoint. {advice}")
    account, _, name = reference.partition("/")
    if not (account in endpoints and name):
        if len(endpoints) > 1:
            raise InputError(f"--{role}: write it as ENDPOINT/MODEL, with one of {', '.join(endpoints)}.")
        (account,), name = endpoints, reference
    if endpoints[account].api not in APIS:
        raise InputError(f"--{role}: the ModelEndpoint {account} is a guard's service, and has no model.")
    accounts = LocalAccounts(endpoints, os.environ)
    key = run_sync(accounts.key_for("", account, endpoint := endpoints[account]))
    filled = run_sync(accounts.with_headers("", account, endpoint))
    try:
        model = ModelRef(endpoint=account, name=name, sampling=Sampling(max_tokens=max_tokens))
    except ValidationError as error:
        raise InputError(f"--{role}: {field_problems(error)[0]}") from error
    return JudgeModel(Judge(name=role, model=model), endpoint.as_stored(), functools.partial(_ask, filled, model, key))
