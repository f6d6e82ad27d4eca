"""The public API for a plug-in's own commands, which it registers under the entry point group `evalop.commands`."""

from evalop.cli.display.terminal import plain, print_table, progress_of, tell
from evalop.cli.options import AsJson, Context, Namespace
from evalop.cli.validator import Validator
from evalop.client.models import direct_panel, model_of

__all__ = [
    "AsJson",
    "Context",
    "Namespace",
    "Validator",
    "direct_panel",
    "model_of",
    "plain",
    "print_table",
    "progress_of",
    "tell",
]
