import pandas as pd
import pytest

from scheduler.site.folder import load_site
from scheduler.site.incidents import read_incidents

ZONE = ["--timezone", "Europe/Madrid"]


def listing(header, *rows):
    return "\n".join(
        [f"{header},lon,lat", *(f"{row},{-3.7 + n / 1000:.3f},40.42" for n, row in enumerate(rows))]
    )


def incidents(imported):
    return read_incidents(load_site(imported.site))


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("MODIFIED_DT,START_DT", "2024-05-05,03/15/2024 06:30:00 PM", "2024-05-05,04/01/2024 07:30:00 AM"),
        ("Date Rptd,DATE OCC,TIME OCC", "2024-05-05,2024-03-15,1830", "2024-05-05,2024-04-01,730"),
        ("CRASH DATE,CRASH TIME", "2024-03-15T00:00:00.000,18:30", "2024-04-01T00:00:00.000,7:30"),
        ("num_expediente,fecha,hora", "45001,15/03/2024,18:30:00", "45002,01/04/2024,7:30:00"),
        ("jour,mois,an,hrmn", "15,3,2024,18:30", "1,4,2024,07:30"),
        ("Datum,Stunde", "15.03.2024,18", "01.04.2024,7"),
        ("postcode,hvenær", "28013,2024-03-15T17:30Z", "28014,2024-04-01T05:30Z"),
        ("timestamp", "1710523800", "1711949400"),
        ("DATE,TIME", "2024/03/14 23:00:00+00,1830", "2024/03/31 22:00:00+00,730"),
        ("Date,Time", "2024-03-15,1899-12-30 18:30:00", "2024-04-01,1899-12-30 07:30:00"),
        ("Date,Time", "45366,0.770833", "45383,0.3125"),
        ("DT_ACCDN,HEURE_ACCDN", "2024/03/15,18:30:00-18:59:00", "2024/04/01,07:30:00-07:59:00"),
        ("NK_Any,Mes_any,Dia_setmana,Dia_mes,Hora_dia", "2024,3,5,15,18", "2024,4,1,1,7"),
    ],
)
def test_one_pair_of_times_in_many_columns(imported, header, first, second):
    imported(*ZONE, incidents=listing(header, first, second))
    expected = pd.DatetimeIndex(["2024-03-15 18:30", "2024-04-01 07:30"], tz="Europe/Madrid")
    assert incidents(imported).times.tolist() == expected.tolist()


def test_an_unclear_date_order_is_a_question(imported):
    text = listing("date", "01/02/2024", "03/04/2024")
    assert "--day-first or --month-first" in imported.refusal(incidents=text)
    imported("--month-first", incidents=text)
    assert incidents(imported).times.month.tolist() == [1, 3]
    imported("--day-first", "--replace", incidents=text)
    assert incidents(imported).times.month.tolist() == [2, 4]


def test_two_likely_time_columns_are_a_question(imported):
    text = listing("called,arrived", "2024-01-01 10:00,2024-01-01 10:20")
    assert "--column time=" in imported.refusal(incidents=text)
    assert imported("--column", "time=called", incidents=text)["columns"]["time"] == "called"


def test_bad_times_are_listed_and_blank_ones_still_count(imported):
    found = imported(incidents=listing("time", *["2024-01-01 10:00"] * 2, "2023-02-30 10:00", ""))
    assert [(item["place"], item["detail"]) for item in found["left_out"]] == [("row 4", "2023-02-30 10:00")]
    assert incidents(imported).times.isna().tolist() == [False, False, True]
    assert "not a date" in imported.refusal(incidents=listing("date", "last week"))


def test_the_time_zone_can_be_set_afterwards(imported):
    assert "no time zone" in imported.attempt(incidents=listing("time", "2024-07-01 10:00")).err
    imported(*ZONE, incidents=listing("time", "2024-07-01 10:00"))
    assert incidents(imported).times.tolist() == [pd.Timestamp("2024-07-01 08:00Z")]


@pytest.mark.parametrize(
    ("heading", "cells", "weights"),
    [
        ("Gravedad", ["Leve", "Grave", "Mortal", ""], [1, 3, 10, 1]),
        ("severity", ["2", "0.5", "-1", ""], [2, 0.5, 1, 1]),
        ("accident_severity", ["1", "2", "3", "3"], [1, 1, 1, 1]),
    ],
)
def test_severity(imported, heading, cells, weights):
    imported(incidents=listing(heading, *cells))
    assert incidents(imported).severity.tolist() == weights


@pytest.mark.parametrize(
    ("cells", "weights"),
    [
        (["Fatal (no seat belt)", "Serious injury - not life threatening", "No Apparent Injury"], [10, 3, 1]),
        (["Non-Fatal Injury", "Non-incapacitating injury", "Non-injury", "Injury (Severe)"], [2, 2, 1, 3]),
        (list("KABCO"), [10, 3, 2, 1, 1]),
        (list("ABC"), [1, 1, 1]),
    ],
)
def test_a_no_elsewhere_in_a_severity_does_not_cancel_it(imported, cells, weights):
    imported(incidents=listing("Crash Severity", *cells))
    assert incidents(imported).severity.tolist() == weights


def test_history_grows_and_an_incident_in_two_files_counts_once(imported):
    early, late = listing("time", "2023-01-01", "2023-06-01"), listing("time", "2023-01-01", "2024-01-01")
    imported("--incidents", imported.file(late, "late.csv"), incidents=early)
    assert len(incidents(imported)) == 3
    imported(incidents=listing("time", "2025-01-01", "2024-01-01"))
    assert len(incidents(imported)) == 4
