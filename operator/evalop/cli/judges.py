"""Judge models that are named on the command line, and called with no gateway."""

import asyncio
import functools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from evalop.api.endpoint import ModelEndpointSpec
from evalop.api.run import Judge, ModelRef
from evalop.errors import InputError, field_problems
from evalop.models import openai_chat
from evalop.plugins.documents import read_text
from evalop.plugins.panel import JudgeModel, Panel

_PATIENCE_SECONDS = 120


def _ask(endpoint: ModelEndpointSpec, model: ModelRef, key: str | None, request: Mapping[str, Any]) -> bytes:
    import aiohttp

    from evalop.models.providers import ProviderError, Providers

    async def call() -> bytes:
        async with aiohttp.ClientSession(trust_env=True) as session:
            pinned = openai_chat.pin(request, model, endpoint, epoch=1)
            return (await Providers(session, _PATIENCE_SECONDS).complete(endpoint, key, pinned)).body

    try:
        return asyncio.run(call())
    except ProviderError as error:
        raise openai_chat.ModelFailure(str(error)) from error


def direct_panel(models: Sequence[str], url: str | None, key_variable: str | None, rubric: Path | None) -> Panel:
    if bool(models) != bool(url) or (not models and (key_variable or rubric)):
        raise InputError("A judge needs both --judge MODEL and --url URL, and --api-key-env and --rubric need a judge.")
    key = os.environ.get(key_variable, "").strip() if key_variable else None
    if key == "":
        raise InputError(f"The environment variable {key_variable} is not set; put the API key in it.")
    criteria = read_text(rubric, str(rubric)) if rubric else None
    panel = []
    try:
        for number, name in enumerate(models, 1):
            endpoint, model = ModelEndpointSpec(url=url or ""), ModelRef(endpoint="command-line", name=name)
            judge = Judge(name=f"judge-{number}", model=model, rubric=criteria)
            panel.append(JudgeModel(judge, endpoint, functools.partial(_ask, endpoint, model, key)))
    except ValidationError as error:
        raise InputError("\n".join(f"--{problem}" for problem in field_problems(error))) from error
    return panel
