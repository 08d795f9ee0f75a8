from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from brb.errors import InputError
from brb.tables import Table
from scheduler.site.times import parse_time, parse_times

ZONE = "Europe/Helsinki"


def parse(*texts, timezone=ZONE, **options):
    cells = pd.DataFrame({"time": list(texts)}, index=range(2, len(texts) + 2), dtype=object)
    return parse_times(Table(Path("t.csv"), cells, {"time": "Time"}), "time", timezone=timezone, **options)


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-15T18:30:00",
        "2024/3/15 6:30 PM",
        "15.3.2024 klo 18.30",
        "15/03/24 18h30",
        "3/15/2024  6:30:00\u202fp.m.",
        "Friday, March 15th, 2024 at 6:30pm",
        "15-MAR-24 06.30.00.000000000 PM",
        "15MAR2024:18:30:00",
        "15. März 2024, 18:30 Uhr",
        "15 de marzo de 2024 18:30",
        "2024年3月15日 18:30",
        "Fri, 15 Mar 2024 16:30:00 GMT",
        "Fri Mar 15 18:30:00 EET 2024",
        "18:30 15/03/2024",
        "20240315183000",
        "202403151830",
        "20240315T163000Z",
        "2024-03-15 1830",
        "2024-03-15T22:00:00+05:30",
        "2024/03/15 16:30:00+00",
        "03/15/2024 09:30:00 AM -0700",
        "2024-03-15 18:30 UTC+2",
        "45366.7708333333",
        "45366,770833",
        "1710520200",
        "1710520200000",
    ],
)
def test_spellings_of_one_time(text):
    assert parse(text)[0] == pd.Timestamp("2024-03-15 18:30", tz=ZONE)


@pytest.mark.parametrize(
    "spelling", ["%m/%d/%Y %I:%M:%S %p", "%d/%m/%y %H:%M:%S", "%a %d %b %Y %H:%M:%S %z", "%B %d, %Y %H:%M:%S"]
)
def test_random_times_come_back_from_strftime(spelling):
    seconds = np.random.default_rng(1).integers(0, 2_000_000_000, 500)
    times = pd.to_datetime(seconds, unit="s", utc=True).tz_convert("Asia/Kolkata")
    assert (parse(*times.strftime(spelling), timezone="Asia/Kolkata") == times).all()


def test_blanks_and_mixed_spellings():
    times = parse("", "2024-01-02", "N/A", "2024-01-02 00:00:00.25Z")
    assert times.isna().tolist() == [True, False, True, False]
    assert times[3] - times[1] == pd.Timedelta(hours=2, milliseconds=250)
    assert len(parse()) == 0


def test_the_order_of_day_and_month_is_never_guessed():
    with pytest.raises(InputError, match=r"row 3.*day-first or month-first"):
        parse("01/01/2024", "01/02/2024")
    with pytest.raises(InputError, match=r"month-first, but .* row 2"):
        parse("13/01/2024", "01/13/2024")
    assert parse("01/02/2024", "13/02/2024")[0].month == 2
    assert parse("01/02/2024", "02/13/2024")[0].month == 1
    assert parse("01/02/2024", day_first=False)[0].month == 1
    assert parse("01.02.2024")[0].month == 2


@pytest.mark.parametrize(
    "text",
    ["2023-02-29", "2024-13-01", "2024-01-01 25:00", "2024-01-01 10:61", "2024-01-01 10:00 XYZ", "7", "soon"],
)
def test_impossible_times_are_refused(text):
    with pytest.raises(InputError, match=r"row 3, column 'Time'.*not a date"):
        parse("2024-01-01", text)


def test_clock_changes():
    night = pd.date_range("2024-10-26 23:00", periods=10, freq="30min", tz="UTC")
    assert (parse(*night.tz_convert(ZONE).strftime("%Y-%m-%d %H:%M")) == night).all()
    assert parse("2024-10-27 03:30")[0] == pd.Timestamp("2024-10-27 00:30Z")
    assert parse("2024-03-31 03:30")[0] == pd.Timestamp("2024-03-31 04:30", tz=ZONE)


def test_an_option():
    assert parse_time("2024-03-15 18:30", ZONE) == pd.Timestamp("2024-03-15 16:30Z")
    assert parse_time("10pm", ZONE).hour == parse_time("22:00", ZONE).hour == 22
    assert abs(parse_time("now", ZONE) - pd.Timestamp.now("UTC")) < pd.Timedelta(minutes=1)
    for text in ("", "01/02/2024"):
        with pytest.raises(InputError, match="2024-03-31"):
            parse_time(text, ZONE)
