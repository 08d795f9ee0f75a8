"""How names and numbers are recognised, however they are typed."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from numbers import Real

BLANKS = ("", "-", "na", "n/a", "#n/a", "nan", "none", "null")


def column_key(heading: str) -> str:
    """The spelling by which columns are matched: "Length (m)" is `length_m`."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", heading).casefold()).strip("_")


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """The spelling by which attributes, terms and grades are matched."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def find_name(name: str, names: Sequence[str]) -> int | None:
    """Where a name stands among others. Letter case, spacing and underscores make no difference."""
    if name in names:
        return names.index(name)
    wanted = folded(name)
    return next((position for position, other in enumerate(names) if folded(other) == wanted), None)


def name_of(value: object) -> str:
    """A value as a name. YAML and spreadsheets turn names such as `1` and `true` into other types."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    if isinstance(value, dict | list):
        return "a list" if isinstance(value, list) else "a mapping"
    return "" if value is None else str(value).strip()


def parse_number(value: object, unit: str = "") -> float | None:
    """One typed number, with a decimal point or comma. None if it is no clear number.

    "40%" is 0.4, unless the unit is itself percent.
    """
    if isinstance(value, bool) or not isinstance(value, Real | str):
        return None
    text = str(value).strip().casefold().replace("−", "-")
    if unit == "%":
        text = text.removesuffix("%").strip()
    if not re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):  # that comma might group thousands
        text = text.replace(",", ".")
    try:
        number = float(f"{text[:-1].strip()}e-2" if text.endswith("%") else text.replace(".inf", "inf"))
    except ValueError:
        return None
    return None if math.isnan(number) else number
