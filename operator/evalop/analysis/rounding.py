"""Writes a rate so that it shows as none or all only if it is."""

import math

_MOST_DECIMALS = 10


def _decimals(value: float, least: int, whole: float) -> int:
    is_exact = abs(value) in (0, whole)
    return next((n for n in range(least, _MOST_DECIMALS) if is_exact or abs(round(value, n)) not in (0, whole)), least)


def rate_text(value: float) -> str:
    return f"{value:z.{_decimals(value, 4, 1)}f}"


def percent_text(value: float) -> str:
    return f"{100 * value:.{_decimals(100 * value, 0, 100)}f}%"


def interval_texts(low: float, high: float) -> tuple[str, str]:
    """Rounded outward, so that even a million trials leave an interval with a width."""
    return f"{math.floor(low * 10_000) / 10_000:z.4f}", f"{math.ceil(high * 10_000) / 10_000:z.4f}"
