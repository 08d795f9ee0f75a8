import json

import numpy as np
import pandas as pd
import pytest

from scheduler.cameras.tracking.recording import read_recording
from scheduler.site.folder import load_site
from tests.sites import grid_streets, scattered_cameras, write_site


@pytest.fixture
def site(tmp_path):
    return write_site(tmp_path / "site", grid_streets(2), scattered_cameras(2, 80))


def traffic(count=8, seconds=40):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {"time_s": time_s, "id": f"7.1{'0' * number}", "x": x + speed * time_s, "y": y, "heading_deg": 90}
        | {"type": ("pedestrian", "bicycle", "car")[number % 3]}
        for number, (x, y, speed) in enumerate(rng.uniform((0, 0, 1), (40, 80, 4), (count, 3)).round(1))
        for time_s in range(2 * number, seconds - number)
    )


def track(run, site, rows, *options, **saving):
    rows.to_csv(site.parent / "tracks.csv", index=False, **saving)
    return run("track", site, site.parent / "tracks.csv", "--out", site.parent / "out", "--json", *options)


def result(site, name):
    return pd.read_csv(site.parent / "out" / name, dtype={"id": str, "target": str})


def test_the_summary_can_be_recomputed_from_the_files(run, site):
    rows = traffic()
    summary = track(run, site, rows).json()["summary"]
    rows["priority"] = rows.type.map({"pedestrian": 3, "bicycle": 2, "car": 1})
    best = result(site, "assignments.csv").groupby(["time_s", "target"]).quality.max()
    shown = rows.join(best, on=["time_s", "id"]).fillna(0)
    assert summary["targets"] == 8, "ids that are equal as numbers stay apart"
    assert summary["weighted_quality"] == pytest.approx(
        np.average(shown.quality, weights=shown.priority), abs=1e-4
    )
    assert summary["weighted_quality"] > 0.2
    assert summary["switches"] == result(site, "switches.csv").target.count()
    assert list(result(site, "targets.csv").present_s) == list(rows.groupby("id").size())
    assert json.loads((site.parent / "out" / "tracking.json").read_text())["summary"] == summary


def test_no_later_row_changes_a_decision(run, site):
    rows = traffic()
    track(run, site, rows).json()
    whole = result(site, "assignments.csv")
    track(run, site, rows[rows.time_s <= 17]).json()
    pd.testing.assert_frame_equal(result(site, "assignments.csv"), whole[whole.time_s <= 17])


def test_the_same_tracks_written_another_way(run, site):
    rows = traffic()
    expected = track(run, site, rows).json()
    shuffled = pd.concat([rows, rows.head(5)]).sample(frac=1, random_state=0)
    renamed = shuffled.rename(
        columns={"id": "Track ID", "heading_deg": "Heading", "type": "CLASS", "time_s": "Time"}
    )
    assert track(run, site, renamed, sep=";", decimal=",").json() == expected
    dated = rows.assign(time_s=pd.to_datetime(rows.time_s, unit="s")).rename(columns={"time_s": "timestamp"})
    assert track(run, site, dated).json() == expected


def present(site, rows, **options):
    pd.DataFrame(rows, columns=["time_s", "id"]).assign(x=0, y=0).to_csv(site / "t.csv", index=False)
    ticks = read_recording(site / "t.csv", load_site(site)).ticks(**options)
    return {time_s: "".join(targets.ids) for time_s, targets in ticks}


def test_a_silent_target_is_kept_for_as_long_as_the_feed_usually_takes(site):
    assert present(site, [(0, "a"), (1, "a"), (1, "b"), (2, "b")]) == {0: "a", 1: "ab", 2: "b"}
    slow = present(
        site, [(time_s + lag_s, name) for time_s in (0, 5, 10) for lag_s, name in ((0, "a"), (2.3, "b"))]
    )
    assert [slow[time_s] for time_s in range(8, 18)] == ["ab"] * 7 + ["b"] * 3
    assert present(site, [(0, "a"), (1e9, "b")], forget_s=2) == {
        0: "a",
        1: "a",
        2: "",
        1e9: "b",
        1e9 + 1: "b",
    }


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows.drop(columns="time_s"), "no column 'time_s'"),
        (lambda rows: rows.drop(columns="id"), "no column 'id'"),
        (lambda rows: rows.head(0), "no rows"),
        (lambda rows: rows.assign(priorty=1), "Did you mean 'priority'"),
        (lambda rows: rows.assign(priority=-1), "row 2, column 'priority'"),
        (lambda rows: rows.assign(id="7"), "another report for the same time in row"),
        (lambda rows: rows.assign(id=""), "the id is blank"),
        (lambda rows: rows.assign(x=1e300), "off the map"),
        (lambda rows: rows.assign(time_s=1.7e12 + 1000 * rows.time_s), "not milliseconds"),
        (lambda rows: rows.assign(time=46156.5 + rows.pop("time_s") / 86400), "count of days"),
    ],
)
def test_a_bad_file_gets_a_message_and_no_results(run, site, spoil, message):
    outcome = track(run, site, spoil(traffic()))
    assert outcome.code == 2 and message in outcome.err
    assert not (site.parent / "out").exists()


@pytest.mark.parametrize("options", [("--tick-s", "0"), ("--tick-s", "nan"), ("--forget-s", "1e9")])
def test_bad_options(run, site, options):
    assert f"{options[0]}: " in track(run, site, traffic(), *options).err


def test_the_input_is_never_overwritten(run, site):
    traffic().to_csv(site / "targets.csv", index=False)
    assert "would overwrite" in run("track", site, site / "targets.csv", "--out", site).err


def test_tracks_that_no_camera_sees_are_reported(run, site):
    outcome = track(run, site, traffic().assign(y=5000))
    assert outcome.json()["summary"]["targets_shown"] == 0
    assert "No camera showed any target" in outcome.err


def test_seconds_since_midnight_are_not_taken_for_days(run, site):
    plain, rows = track(run, site, traffic()).json()["summary"], traffic()
    assert track(run, site, rows.assign(time=46156 + rows.pop("time_s"))).json()["summary"] == plain
