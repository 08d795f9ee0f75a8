from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
import shapely

from brb.errors import InputError
from scheduler.detectors.counts.detector import site_detector
from scheduler.planning.alerts import HALF_LIFE_S, Alert, alerts_from_scores, read_alerts, with_alerts
from scheduler.site.folder import load_site
from tests.sites import grid_streets, make_site, street

NOON = pd.Timestamp("2024-02-05 12:00", tz="UTC")
SENSORS = [{"id": "north", "x": 600, "y": 700}, {"id": "south", "x": 100, "y": 0}]


@pytest.fixture
def site(tmp_path):
    """Risk is low in the north-east, where the sensor `north` is. The camera there looks west."""
    roads = grid_streets(5, 200)
    for road in roads:
        middle = shapely.from_wkt(road["geometry"]).centroid
        road["benefit"] = 0.05 if middle.x > 450 and middle.y > 450 else 1
    cameras = [{"id": "c1", "x": 500, "y": 700, "kind": "ptz"}]
    # An attack as long as a lap is always caught, and then no alert need move the patrol.
    settings = "[cameras]\nmax_views = 1\n[intruder]\nattack_s = 400"
    return make_site(tmp_path / "site", roads, cameras, settings, sensors=SENSORS)


def test_an_injected_anomaly_turns_a_camera_and_raises_patrol_visits(site, counts, run, tmp_path):
    model, scores = tmp_path / "counts.model", tmp_path / "alerts.csv"
    assert run("detect", "counts", "fit", counts.normal, "--out", model).code == 0
    assert run("detect", "counts", "score", model, counts.new, "--out", scores).code == 0
    is_near = shapely.distance(site.roads.lines, shapely.Point(600, 700)) < 110

    def planned(name, *options):
        outcome = run("plan", site.folder, "--out", tmp_path / name, "--seed", 1, *options)
        assert outcome.code == 0, outcome.err
        visits = (
            pd.read_csv(tmp_path / name / "routes.csv").road.isin(np.array(site.roads.ids)[is_near]).sum()
        )
        return pd.read_csv(tmp_path / name / "cameras.csv").pan_deg[0] % 360, visits

    (calm_pan_deg, calm_visits), (pan_deg, visits) = planned("calm"), planned("alerted", "--alerts", scores)
    assert 180 < calm_pan_deg < 360
    assert pan_deg == pytest.approx(90, abs=45)
    assert visits > 2 * calm_visits


def added(site, alerts, at=NOON):
    benefit = with_alerts(site, alerts, at).roads.benefit
    return benefit / benefit[0] * site.roads.benefit[0] - site.roads.benefit


def test_an_alert_raises_only_nearby_roads_and_fades(site):
    alerts = [Alert(NOON, 600, 700)]
    fresh, apart_m = added(site, alerts), shapely.distance(site.roads.lines, shapely.Point(600, 700))
    assert list(fresh > 1e-9) == list(apart_m < 150)
    assert fresh.argmax() == apart_m.argmin()
    assert fresh.sum() == pytest.approx(site.roads.benefit.sum() / 2)
    assert added(site, alerts, NOON + pd.Timedelta(seconds=HALF_LIFE_S)) == pytest.approx(fresh / 2)
    assert added(site, alerts * 5) == pytest.approx(fresh)
    for hours in (-1, 9):
        assert with_alerts(site, alerts, NOON + pd.Timedelta(hours=hours)) is site


def test_an_alert_far_from_every_road_warns(tmp_path, caplog):
    site = make_site(tmp_path, [street("a", (0, 0), (100, 0))])
    assert with_alerts(site, [Alert(NOON, 5000, 0)], NOON) is site
    assert "changes nothing" in caplog.text


@pytest.mark.parametrize(
    ("fitted", "sensor", "x_m"), [("sound", "north", 600), ("vae", "c1", 500)], indirect=["fitted"]
)
def test_scores_of_files_are_placed_at_their_sensor_or_camera(site, fitted, sensor, x_m, run, tmp_path):
    score = ["detect", fitted.detector.kind, "score", fitted.model, fitted.new, "--out", tmp_path / "s.csv"]
    run(*score)
    with pytest.raises(InputError, match=r"s\.csv.*--sensor ID"):
        read_alerts(site, tmp_path / "s.csv")
    run(*score, "--sensor", sensor)
    read = read_alerts(site, tmp_path / "s.csv")
    direct = alerts_from_scores(site, fitted.detector.score(fitted.new, sensor=sensor))
    assert read[-1].x_m == x_m
    assert {(each.time, each.evidence) for each in read} == {(each.time, each.evidence) for each in direct}


def test_alerts_can_be_typed_by_hand(site, tmp_path):
    (tmp_path / "a.csv").write_text("Time;X;Y;Strength\n2024-02-05 12:00;10;20;0,5\n2024-02-05 11:00;1;2;\n")
    assert read_alerts(site, tmp_path / "a.csv") == (
        Alert(NOON - pd.Timedelta(hours=1), 1, 2),
        Alert(NOON, 10, 20, 0.5),
    )


def test_the_demo_feed_ends_in_a_crowd_at_one_sensor():
    site = load_site(files("scheduler.data") / "helsinki")
    alerts = alerts_from_scores(site, site_detector(site).score(site.folder / "counts_today.csv"))
    assert [alert.source for alert in alerts if alert.strength == 1][-3:] == ["s1"] * 3
    assert len(alerts) < 9
