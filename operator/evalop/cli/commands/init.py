"""`evalop init`: writes a manifest or a case that works as it is."""

import json
import re
import shlex
import shutil
from pathlib import Path
from string import Template
from typing import Annotated

import typer

from evalop.api.endpoint import ApiName, ModelEndpointSpec
from evalop.cli.display.terminal import tell
from evalop.errors import InputError
from evalop.inputs.documents import validate
from evalop.local.keys import variable_for

_TEMPLATES = Path(__file__).parents[1] / "templates"
_MANIFEST = Path("evalop.yaml")


def _manifest(model: str | None, url: str | None, api: ApiName) -> str:
    if bool(model) != bool(url):
        raise InputError("A model needs both --model NAME and --url URL.")
    if not model:
        return (_TEMPLATES / "quickstart.yaml").read_text()
    validate(ModelEndpointSpec, {"url": url}, "The option")
    agent = re.sub(r"[^A-Za-z0-9.]+", "-", model.rpartition("/")[2])[:63].strip("-.") or "model"
    quoted = {name: json.dumps(value) for name, value in {"url": url, "model": model, "agent": agent}.items()}
    return Template((_TEMPLATES / "model.yaml").read_text()).substitute(quoted, api=api, key=variable_for("lab"))


def init(
    path: Annotated[Path | None, typer.Argument(help=f"Where to write. Default for a manifest: {_MANIFEST}.")] = None,
    case: Annotated[bool, typer.Option("--case", help="Write a case folder to edit, and no manifest.")] = False,
    model: Annotated[str | None, typer.Option(help="Evaluate this model. Default: three scripted agents.")] = None,
    url: Annotated[str | None, typer.Option(help="Base URL of the model's API.")] = None,
    api: Annotated[ApiName, typer.Option(help="The API that it speaks.")] = "openai-chat",
) -> None:
    """Write a manifest that runs as it is, or a new case to edit. Nothing is overwritten."""
    if case and (model or url):
        raise InputError("--model and --url are for a manifest, and --case writes none.")
    target = path or (Path("cases/my-case") if case else _MANIFEST)
    try:
        text = "" if case else _manifest(model, url, api)
        target.parent.mkdir(parents=True, exist_ok=True)
        if case:
            shutil.copytree(_TEMPLATES / "case", target, copy_function=shutil.copyfile)
        else:
            with target.open("x", encoding="utf-8") as file:
                file.write(text)
    except FileExistsError as error:
        raise InputError(f"{error.filename} already exists. Give another path.") from error
    except OSError as error:
        raise InputError(f"{target}: cannot be written: {error.strerror}") from error
    quoted = shlex.quote(str(target))
    first = "" if not case or _MANIFEST.exists() else "evalop init && "
    tell(f"Wrote {target}. Try it: {first}evalop run --local {f'{_MANIFEST} --cases {quoted}' if case else quoted}")
