"""Stands between Jobs or the CLI and the store and models. It alone holds model keys."""
