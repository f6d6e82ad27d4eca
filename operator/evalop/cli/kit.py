"""The public API for a plug-in's own commands, which it registers under the entry point group `evalop.commands`."""

from evalop.cli.judges import direct_panel, model_of
from evalop.cli.options import AsJson, Context, Namespace
from evalop.cli.terminal import plain, print_table, progress_of, tell
from evalop.cli.validator import Validator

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
