"""The public API for a plug-in's own commands, which it registers under the entry point group `evalop.commands`."""

from evalop.cli.judges import direct_panel
from evalop.cli.options import AsJson
from evalop.cli.terminal import plain, print_table, progress_of, tell

__all__ = ["AsJson", "direct_panel", "plain", "print_table", "progress_of", "tell"]
