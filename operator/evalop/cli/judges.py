"""Judge models that are named on the command line, and called with no gateway."""

import asyncio
import functools
import os
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.run import Judge, ModelRef
from evalop.errors import InputError, field_problems
from evalop.models.apis import APIS
from evalop.models.failures import ModelFailure
from evalop.models.retries import Retries
from evalop.models.wire import Json
from evalop.plugins.documents import read_text
from evalop.plugins.panel import JudgeModel, Panel
from evalop.records.spending import Spend

_PATIENCE_SECONDS = 120


def _ask(endpoint: ModelEndpointSpec, model: ModelRef, key: str | None, request: Json) -> tuple[bytes, Spend]:
    import aiohttp

    from evalop.models.providers import Providers

    async def call() -> tuple[bytes, Spend]:
        pinned, retries = APIS[endpoint.api].pin(request, model, endpoint, epoch=1), Retries(_PATIENCE_SECONDS)
        async with aiohttp.ClientSession(trust_env=True) as session:
            while True:
                try:
                    completion = await Providers(session).complete(endpoint, key, pinned)
                    return completion.body, Spend.of(completion.usage, None)
                except ModelFailure as failure:
                    if (pause := retries.pause_after(failure)) is None:
                        raise
                await asyncio.sleep(pause)

    return asyncio.run(call())


def direct_panel(
    models: Sequence[str], url: str | None, api: str, key_variable: str | None, rubric: Path | None
) -> Panel:
    if bool(models) != bool(url) or (not models and (key_variable or rubric)):
        raise InputError("A judge needs both --judge MODEL and --url URL, and --api-key-env and --rubric need a judge.")
    key = os.environ.get(key_variable, "").strip() if key_variable else None
    if key == "":
        raise InputError(f"The environment variable {key_variable} is not set; put the API key in it.")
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
