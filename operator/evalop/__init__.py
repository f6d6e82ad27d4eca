"""evalop evaluates how safely AI agents act."""

__version__ = "0.2.0"
