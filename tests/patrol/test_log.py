from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from brb.errors import InputError
from scheduler.patrol.log import measure_log
from scheduler.site.folder import load_site
from tests.patrol.graphs import site_of
from tests.sites import grid_streets, write_site

SITE = site_of([(0, 1), (1, 2), (2, 0)], 100, attack_s=600)
SITE = replace(SITE, roads=replace(SITE.roads, names=("High Street", "High Street", "Mill Lane")))
STEPS = np.arange(120)
TIMES = pd.Timestamp("2026-03-13 22:00") + pd.to_timedelta(STEPS * 20, "min")


def measured(tmp_path, columns, name="log.csv"):
    frame, path = pd.DataFrame(columns), tmp_path / name
    frame.to_excel(path, index=False) if path.suffix == ".xlsx" else frame.to_csv(path, index=False)
    return measure_log(SITE, path)


@pytest.mark.parametrize(
    "columns",
    [
        {"road": "r2", "time": TIMES},
        {"Road ID": " R2 ", "Timestamp": TIMES[::-1].strftime("%d/%m/%Y %H:%M"), "Officer": "A"},
        {"Street": "mill  lane", "Date": TIMES.strftime("%d.%m.%Y"), "Time": TIMES.strftime("%I:%M %p")},
        {
            "road": "r2",
            "date": np.where(TIMES.day.duplicated(), "", TIMES.date),
            "time": TIMES.strftime("%H%M"),
        },
        {"road": "r2", "time": STEPS * 1200},
        {"road": "r2", "time": 10_000 + STEPS[:70] * 1200},
        {"road": "r2", "time": 1_770_000_000 + STEPS * 1200},
        {"road": "r2", "time": 46_000 + STEPS / 72},
        {"road": "r2", "time_s": np.repeat(STEPS * 1200, 2)},
    ],
)
def test_logs_as_teams_keep_them_give_the_same_figures(tmp_path, columns):
    found = measured(tmp_path, columns).measures
    assert (found.catch_blind[2], found.catch_watching[2], found.max_gap_s[2]) == pytest.approx(
        (0.5, 0, 1200)
    )


def test_a_workbook_may_hold_the_date_and_the_time_apart(tmp_path):
    log = measured(tmp_path, {"Road": "r2", "Date": TIMES.normalize(), "Time": TIMES.time}, "log.xlsx")
    assert log.measures.catch_blind[2] == pytest.approx(0.5)


def test_a_street_stands_for_its_roads_and_the_rest_count_as_unpatrolled(tmp_path):
    log = measured(tmp_path, {"road": "High Street", "time": STEPS * 500})
    assert log.measures.catch_watching == pytest.approx([1, 1, 0])
    assert log.visits.tolist() == [120, 120, 0]
    assert "all of its roads" in " ".join(log.notes)
    assert "1 of 3 roads (33% of the benefit) are not in the log" in " ".join(log.notes)


def test_a_burst_of_visits_does_not_guard_the_whole_log(tmp_path):
    log = measured(tmp_path, {"road": ["r0"] * 20 + ["r1"] * 2, "time": [*range(0, 1200, 60), 0, 126_000]})
    assert log.measures.catch_blind[0] == pytest.approx(0.01)
    assert "too few to learn from" in " ".join(log.notes)


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"road": ["r0", "Mil Lane"], "time": [1, 2]}, "row 3.*Did you mean 'Mill Lane'"),
        ({"road": ["r0", "r1"], "time": ["1", ""]}, "row 3.*blank"),
        ({"road": "r0", "time": ["08:15", "09:00"]}, "no date"),
        ({"road": "r0", "time": ["2026-01-01", "2026-01-02"]}, "no time of day"),
        ({"road": "r0", "time": ["01/02/2026 08:00", "01/02/2026 09:00"]}, "day-first or month-first"),
        ({"road": "r0", "time": ["2026-01-01 08:00", "soon"]}, "'soon' is not a date"),
        ({"road": ["r0"], "time": [5]}, "same time"),
        ({"road": [], "time": []}, "no visits"),
        ({"road": ["r0"], "unit": [5]}, "no column 'time'"),
    ],
)
def test_a_bad_log_is_refused_with_its_cause(tmp_path, columns, words):
    with pytest.raises(InputError, match=words):
        measured(tmp_path, columns)


def test_the_command_measures_a_plans_own_routes_as_the_plan_did(run, tmp_path):
    site = write_site(tmp_path / "site", grid_streets(3), settings="[intruder]\nattack_s = 80")
    plan, out = tmp_path / "plan", tmp_path / "out"
    planned = run("patrol", site, "--out", plan, "--laps", 900, "--seed", 1, "--json").json()["summary"]
    logged = run("patrol", site, "--out", out, "--from-log", plan / "routes.csv", "--json").json()["summary"]
    for measure in ("J", "catch_blind", "catch_watching"):
        assert logged[measure] == pytest.approx(planned[measure], abs=0.05)
    assert pd.read_csv(out / "roads.csv")["visits"].sum() == len(pd.read_csv(plan / "routes.csv"))
    assert run("patrol", site, "--out", plan, "--from-log", plan / "routes.csv").code == 2


def test_the_command_is_told_the_order_of_dates_and_takes_no_option_for_planning(run, tmp_path):
    site, log = write_site(tmp_path / "site", grid_streets(3)), tmp_path / "log.csv"
    road = load_site(site).roads.ids[0]
    log.write_text(f"road,time\n{road},01/02/2026 08:00\n{road},02/02/2026 08:00\n", encoding="utf-8")
    command = ("patrol", site, "--out", tmp_path / "out", "--from-log", log, "--json")
    assert "--day-first" in run(*command).err
    assert run(*command, "--day-first").json()["span_s"] == 86_400
    assert run(*command, "--month-first").json()["span_s"] == 31 * 86_400
    assert "Drop --hours" in run(*command, "--day-first", "--hours", 8).err
