"""Figures and names as a shift supervisor would say them."""

import math

import pandas as pd


def percent(share: float) -> str:
    """Rounded, but never to "all" or "nothing" unless it is."""
    if 0 < share < 0.0005:
        return "under 0.1%"
    if 0.9995 <= share < 1 - 1e-9:
        return "over 99.9%"
    return f"{share:.1%}" if 0 < share < 0.0995 or 0.99 < share < 1 - 1e-9 else f"{share:.0%}"


def duration(seconds: float | None) -> str:
    if seconds is None or not math.isfinite(seconds):
        return "no visits"
    if seconds < 119.5:
        return f"{seconds:.3g} s"
    if seconds >= 3 * 86_400:
        return f"{seconds / 86_400:.1f} days"
    hours, minutes = divmod(round(seconds / 60), 60)
    return " ".join(f"{amount} {unit}" for amount, unit in ((hours, "h"), (minutes, "min")) if amount)


def distance(metres: float) -> str:
    if metres < 999.5:
        return f"{metres:.0f} m" if metres >= 1 else f"{metres:.1g} m"
    return f"{metres / 1000:.3g} km" if metres < 99_500 else f"{metres / 1000:,.0f} km"


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def clock(start: pd.Timestamp | None, elapsed_s: float) -> str:
    """The time of day, or the time into the shift if its start is not known."""
    if start is not None:
        return str((start + pd.Timedelta(seconds=round(elapsed_s))).strftime("%H:%M:%S"))
    minutes, seconds = divmod(round(elapsed_s), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
