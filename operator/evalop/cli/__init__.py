"""The `evalop` command."""
