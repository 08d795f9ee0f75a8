import json
import re
from io import BytesIO, TextIOWrapper
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import shapely

import cli
from scheduler.planning.shift import Shift, prepare_shift
from scheduler.site.folder import load_site
from tests.sites import street, write_site

OUTPUTS = {"report.html", "plan.json", "cameras.csv", "roads.csv", "routes.csv", "routes.gpx", "plan.geojson"}
SUMMARY = {"residual_risk", "cover", "J", "catch_blind", "catch_watching", "max_gap_s", "lap_m", "lap_s"}
FIXTURES = Path(__file__).parents[1] / "fixtures"
GPX = "{http://www.topografix.com/GPX/1/1}"


def read_plan(folder):
    return json.loads((folder / "plan.json").read_text(encoding="utf-8"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_the_demo_writes_every_output_and_beats_the_baseline(run, tmp_path):
    printed = run("demo", "--out", tmp_path, "--seed", 1, "--json").json()
    assert set(contents(tmp_path)) == OUTPUTS | {"unit-1.html", "unit-2.html"}
    plan = read_plan(tmp_path)
    summary, baseline = plan["summary"], plan["baseline"]
    assert printed["summary"] == summary
    assert set(summary) & set(baseline) >= SUMMARY
    assert summary["residual_risk"] <= baseline["residual_risk"] / 2
    assert summary["cover"] >= 1.15 * baseline["cover"]

    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "OpenStreetMap" in page
    assert not re.search(r"""(src|href)=["']?(https?:)?//""", page)
    layers = [
        feature["properties"]["layer"]
        for feature in json.loads((tmp_path / "plan.geojson").read_bytes())["features"]
    ]
    assert (layers.count("camera"), layers.count("route")) == (45, 2)

    site, routes = load_site(tmp_path / "site"), pd.read_csv(tmp_path / "routes.csv")
    streets = shapely.union_all(site.roads.lines)
    for unit, track in enumerate(ElementTree.parse(tmp_path / "routes.gpx").iter(f"{GPX}trk"), start=1):
        points = list(track.iter(f"{GPX}trkpt"))
        times = pd.to_datetime([point.findtext(f"{GPX}time") for point in points])
        driven = routes[routes["unit"] == unit]
        assert times.is_monotonic_increasing
        assert (times[-1] - times[0]).total_seconds() == pytest.approx(
            np.ptp(driven[["enter_s", "leave_s"]]), abs=0.01
        )
        spots_m = site.projection.from_lon_lat(
            [[point.get("lon"), point.get("lat")] for point in points[::25]]
        )
        assert shapely.distance(streets, shapely.points(spots_m)).max() < 0.2


def test_the_summary_follows_from_the_roads_table(run, town, tmp_path):
    outcome = run("plan", town, "--out", out := tmp_path / "out", "--hours", 1)
    plan, roads = read_plan(out), pd.read_csv(out / "roads.csv", index_col="id")
    assert roads["residual_risk"].to_numpy() == pytest.approx(
        (1 - roads["catch_watching"]) * (1 - roads["cover"])
    )
    for measure in ("residual_risk", "cover", "J", "catch_blind", "catch_watching"):
        assert plan["summary"][measure] == pytest.approx(np.average(roads[measure], weights=roads["benefit"]))
    assert plan["summary"]["residual_risk"] < plan["baseline"]["residual_risk"]
    assert plan["unpatrollable"] == ["island"]
    assert "island" in outcome.err
    assert roads.loc["island", "catch_watching"] == 0
    assert np.isnan(roads.loc["island", "max_gap_s"])


def test_routes_differ_unless_the_recorded_seed_is_given(run, town, tmp_path):
    def routes(name, *options):
        assert run("patrol", town, "--out", tmp_path / name, "--laps", 8, *options).code == 0
        return (tmp_path / name / "routes.csv").read_text()

    first = routes("first")
    assert routes("second") != first
    assert routes("again", "--seed", read_plan(tmp_path / "first")["seed"]) == first


def test_a_shift_starts_when_the_last_one_ends(run, town, tmp_path):
    early, late = tmp_path / "early", tmp_path / "late"
    assert run("patrol", town, "--out", early, "--hours", 2, "--start", "2026-03-01 06:00").code == 0
    assert (
        run("patrol", town, "--out", late, "--after", early, "--json").json()["start"]
        == "2026-03-01T08:00:00+00:00"
    )
    assert "08:00:" in (late / "unit-1.html").read_text(encoding="utf-8")
    assert "overwrite" in run("patrol", town, "--out", early, "--after", early / "plan.json").err
    (late / "plan.json").write_text("[]")
    assert "not a plan" in run("patrol", town, "--out", early, "--after", late).err


def test_a_new_plan_leaves_no_sheet_of_the_old_one(run, town, tmp_path):
    out = tmp_path / "out"
    assert run("plan", town, "--out", out, "--method", "postman").code == 0
    (out / "notes.txt").write_text("mine")
    (town / "site.toml").write_text('crs = "local"')
    assert run("patrol", town, "--out", out, "--method", "postman").code == 0
    assert set(contents(out)) == {
        "plan.json",
        "roads.csv",
        "routes.csv",
        "routes.gpx",
        "unit-1.html",
        "notes.txt",
    }


def test_no_plan_overwrites_a_site_or_other_files(run, town, tmp_path):
    (own := tmp_path / "own").mkdir()
    (own / "cameras.csv").write_text("the only copy")
    for folder in (town, own):
        before = contents(folder)
        outcome = run("plan", town, "--out", folder)
        assert (outcome.code, contents(folder)) == (2, before)
        assert "overwrit" in outcome.err


def test_the_demo_keeps_an_edited_site(run, town, tmp_path):
    town.rename(tmp_path / "site")
    before = contents(tmp_path / "site")
    assert run("demo", "--out", tmp_path, "--json").json()["unpatrollable"] == ["island"]
    assert contents(tmp_path / "site") == before


def test_a_full_disk_leaves_the_old_plan_whole(run, town, tmp_path, monkeypatch):
    def fill_disk(*_):
        raise OSError(28, "No space left on device")

    out = tmp_path / "out"
    assert run("plan", town, "--out", out, "--method", "varied").code == 0
    before = contents(out)
    monkeypatch.setattr("scheduler.reports.outputs.write_report", fill_disk)
    outcome = run("plan", town, "--out", out, "--method", "varied")
    assert (outcome.code, contents(out), len(list(out.iterdir()))) == (2, before, len(before))
    assert "No space" in outcome.err


def test_names_stay_text_in_every_output(run, tmp_path):
    name = "=1+1</title><script>alert(1)</script>[red]\x1b[2J"
    roads = [street(name, (0, 0), (90, 0), name=name), street("b", (90, 0), (90, 70), name=name)]
    settings = f"name = {json.dumps(name)}\n[intruder]\nattack_s = 5"
    site = write_site(tmp_path / "site", roads, [{"id": name, "name": name, "x": 0, "y": 3}], settings)
    outcome = run("plan", site, "--out", out := tmp_path / "out", "--hours", 0.1)
    assert outcome.code == 0
    assert "[red]" in outcome.out
    assert "\x1b[2J" not in outcome.out + outcome.err
    for page in ("report.html", "unit-1.html"):
        text = (out / page).read_text(encoding="utf-8")
        assert "&lt;script&gt;alert" in text
        assert "<script>alert" not in text
    for table in ("roads.csv", "routes.csv", "cameras.csv"):
        assert not any(cell.startswith("=") for cell in pd.read_csv(out / table).to_numpy(str).flat)
    assert "<script>" in ElementTree.parse(out / "routes.gpx").findtext(f"{GPX}trk/{GPX}name")


@pytest.mark.parametrize(
    ("roads", "settings"),
    [
        ([{"from": "a", "to": "b", "length_m": 30}], ""),
        ([{"from": "a", "to": "a", "length_m": 30}], ""),
        (
            [{"from": a, "to": b, "length_m": 40} for a, b in ("ab", "bc", "ca", "cd", "xy")],
            "[patrol]\nunits = 3",
        ),
        ([street("a", (0, 0), (50, 0))], "[patrol]\nunits = 0"),
        ([street("a", (0, 0), (50, 0)), {"id": "b", "from": "50_0", "to": "z", "length_m": 20}], ""),
    ],
)
def test_odd_little_sites_get_a_report(run, tmp_path, roads, settings):
    site = write_site(tmp_path / "site", roads, [{"x": 0, "y": 1}], settings)
    assert run("plan", site, "--out", tmp_path / "out", "--hours", 0.5).code == 0
    assert not re.search(r"\bnan\b", (tmp_path / "out/report.html").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--hours", 0], "--hours"),
        (["--hours", "nan"], "--hours"),
        (["--hours", 1e9], "--hours"),
        (["--method", "postmen"], "Did you mean 'postman'"),
        (["--start", "03/04/2026 08:00"], "month"),
        (["--after", "nowhere.json"], "no such file"),
    ],
)
def test_bad_options_write_nothing(run, town, tmp_path, options, words):
    outcome = run("plan", town, "--out", tmp_path / "out", *options)
    assert (outcome.code, (tmp_path / "out").exists()) == (2, False)
    assert words in outcome.err


def test_a_shift_takes_the_risk_of_its_own_hours(run, tmp_path):
    days = pd.date_range("2025-01-01", periods=300)
    incidents = [
        {"time": day + pd.Timedelta(hours=hour), "x": x, "y": 0}
        for day in days
        for hour, x in ((8, 50), (20, 250))
    ]
    roads = [street(name, (x, 0), (x + 100, 0)) for name, x in (("west", 0), ("middle", 100), ("east", 200))]
    site = write_site(tmp_path / "site", roads, settings='timezone = "Asia/Tokyo"', incidents=incidents)
    for start, busiest in (("2026-03-02 07:00", "west"), ("2026-03-02T10:00Z", "east")):
        assert run("patrol", site, "--out", tmp_path / "out", "--start", start, "--hours", 3).code == 0
        benefit = pd.read_csv(tmp_path / "out/roads.csv", index_col="id")["benefit"]
        assert benefit[busiest] > 2 * benefit.drop(busiest).max()


def test_a_plan_of_format_1_can_be_carried_on_from(run, tmp_path):
    roads = [{"id": a + b, "from": a, "to": b, "length_m": 400} for a, b in ("ab", "bc", "ca", "ad")]
    site = write_site(tmp_path / "site", roads)
    _, shift = prepare_shift(site, Shift(), after=FIXTURES / "plan-format-1.json")
    assert shift.start == pd.Timestamp("2026-03-01 07:00Z")
    stored = json.loads((FIXTURES / "plan-format-1.json").read_bytes())["handover"]
    assert shift.after.to_json() == stored
    assert (
        run("patrol", site, "--out", tmp_path / "out", "--after", FIXTURES / "plan-format-1.json").code == 0
    )


def test_any_name_prints_when_output_is_redirected_on_windows(tmp_path, monkeypatch):
    site = write_site(tmp_path / "site", [street("a", (0, 0), (50, 0))], settings='name = "Łódź"')
    monkeypatch.setattr("sys.stdout", redirected := TextIOWrapper(BytesIO(), "cp1252", write_through=True))
    with pytest.raises(SystemExit, match="0"):
        cli.main(["patrol", str(site), "--out", str(tmp_path / "out"), "--method", "postman"])
    assert "Łódź" in redirected.buffer.getvalue().decode()
