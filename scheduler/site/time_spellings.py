"""Finds the fields in a written time, from its shape: the text with every digit turned into 9."""

import re
import unicodedata
from typing import NamedTuple

_MONTHS = (
    "january januar janvier enero gennaio janeiro januari",
    "february februar fevrier febrero febbraio fevereiro februari",
    "march marz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei maj",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus augusti",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
_GAP = r"(?:[-/.,] ?| de | of | )"
_DAY = r"(?P<day>99?)(?:st|nd|rd|th)?"
_MONTH_NAME = r"(?P<month_name>[^\W\d_]{3,10})\.?"
_YEAR = r"(?P<year>9999|99)"
_DATES = (
    r"(?P<year>9999)[-/. 年] ?(?P<month>99?)[-/. 月] ?(?P<day>99?)[.日]?",
    rf"(?P<first>99?)(?P<gap>[-/. ]) ?(?P<second_part>99?)(?P=gap) ?{_YEAR}\.?",
    rf"{_DAY}{_GAP}?{_MONTH_NAME}{_GAP}?{_YEAR}",
    rf"{_MONTH_NAME}{_GAP}{_DAY}{_GAP}{_YEAR}",
    rf"(?P<year>9999){_GAP}{_MONTH_NAME}{_GAP}{_DAY}",
    r"(?P<year>9999)(?P<month>99)(?P<day>99)",
)
_CLOCK = (
    r"(?P<hour>99?)(?:[:.h]?(?P<minute>99)(?:[:.]?(?P<second>99)(?:[.,](?P<fraction>9{1,6})9*)?)?)?"
    r" ?(?:(?P<half>[ap])\.? ?m\.?|uhr|hrs|h)?"
)
_ZONE = r"(?: ?(?P<zone>[a-z]{1,5}))??(?: ?(?P<sign>[+-])(?P<zone_hour>99?)(?::?(?P<zone_minute>99))?)?"
_WEEKDAY = r"(?:[^\W\d_]{2,10}\.?,? )??"
_BETWEEN = r"(?:[t_:-]|,? (?:at |um |klo |- )?)"
_SPELLINGS = (
    rf"(?P<year>9999)(?P<month>99)(?P<day>99)(?=9999(?:99)?(?!9)){_CLOCK}{_ZONE}",
    *(rf"{_WEEKDAY}{date}(?:{_BETWEEN}{_CLOCK}{_ZONE})?" for date in _DATES),
    *(rf"(?=99?:){_CLOCK},? {date}" for date in _DATES),
    rf"{_WEEKDAY}{_MONTH_NAME} {_DAY} {_CLOCK}{_ZONE} (?P<year>9999)",
    r"(?P<excel_days>9{5})(?:[.,](?P<day_share>9{1,12})9*)?",
    r"(?P<unix_s>9{9,10})(?:[.,](?P<fraction>9{1,6})9*)?",
    r"(?P<unix_s>9{10})(?P<fraction>999)",
)
_PATTERNS = [re.compile(spelling) for spelling in _SPELLINGS]


class Spelling(NamedTuple):
    digits: dict[str, tuple[int, int]]
    """Where each numeric field starts and ends."""
    words: dict[str, str]
    month: int | None


def spelling_of(shape: str) -> Spelling | None:
    for pattern in _PATTERNS:
        if found := pattern.fullmatch(shape.lower()):
            fields = {name: text for name, text in found.groupdict().items() if text}
            month = _month(fields["month_name"]) if "month_name" in fields else None
            if month or "month_name" not in fields:
                digits = {name: found.span(name) for name, text in fields.items() if text[0] == "9"}
                return Spelling(digits, fields, month)
    return None


def _month(word: str) -> int | None:
    plain = unicodedata.normalize("NFKD", word).encode("ascii", "ignore").decode()
    months = [number for number, names in enumerate(_MONTHS, start=1) if f" {plain}" in f" {names}"]
    return months[0] if len(months) == 1 else None
