import numpy as np
import pandas as pd
import pytest
import shapely

from brb.errors import InputError
from scheduler.site import lines
from scheduler.site.history import like_shift, with_shift_benefit
from scheduler.site.hotspots import Hotspots
from scheduler.site.incidents import read_incidents
from tests.sites import grid_streets, make_site, street

ZONE = "America/Edmonton"
MONDAY = pd.Timestamp("2024-03-04", tz=ZONE)


def incidents_at(x, y, hour, count, spread_m=3, seed=0):
    rng = np.random.default_rng(seed)
    times = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 360, count) * 24 + hour + 0.5, "h")
    spots = rng.normal((x, y), spread_m, (count, 2))
    return [{"time": time, "x": x, "y": y} for time, (x, y) in zip(times, spots, strict=True)]


def site_with(folder, incidents, roads=None):
    roads = roads or [road | {"benefit": ""} for road in grid_streets(6)]
    return make_site(folder, roads, settings=f'timezone = "{ZONE}"', incidents=incidents)


def hotspots_of(site):
    return Hotspots(site.roads, read_incidents(site), site.roads.benefit)


def random_lines(rng, count):
    return shapely.linestrings(
        rng.uniform(0, 1000, (count, 1, 2)) + rng.normal(0, 30, (count, 6, 2)).cumsum(1)
    )


def test_nearest_line_agrees_with_geos():
    rng = np.random.default_rng(1)
    drawn, points = random_lines(rng, 60), rng.uniform(0, 1000, (2000, 2))
    distance_m = shapely.distance(shapely.points(points)[:, None], drawn)
    expected = np.nonzero(distance_m <= np.minimum(distance_m.min(axis=1, keepdims=True) + 1e-6, 50))
    assert np.array_equal(lines.nearest_lines(drawn, points, 50), expected)


def test_an_incident_at_a_junction_counts_for_all_its_roads(tmp_path):
    shares = hotspots_of(site_with(tmp_path, incidents_at(160, 160, 8, 40, spread_m=0))).all_hours.shares
    assert np.sort(shares)[-4:] == pytest.approx(0.24, abs=0.01)


def test_cut_agrees_with_shapely():
    from shapely.ops import substring

    rng = np.random.default_rng(2)
    drawn, line = random_lines(rng, 10), rng.integers(0, 10, 200)
    span_m = np.sort(rng.uniform(-0.3, 1.3, (200, 2)) * (0.7, 1), axis=1).clip((0, 0.01), (0.99, 1))
    span_m *= shapely.length(drawn)[line, None]
    for ours, owner, span in zip(lines.cut(drawn, line, span_m), line, span_m, strict=True):
        assert ours.hausdorff_distance(substring(drawn[owner], *span)) < 0.011


def test_the_kernel_is_exponential_along_a_road_and_does_not_jump_to_its_neighbour(tmp_path):
    roads = [street(f"r{i}", (i * 10, 0), (i * 10 + 10, 0)) for i in range(401)]
    site = site_with(tmp_path, [], [*roads, street("apart", (1900, 20), (2100, 20))])
    spread = hotspots_of(site).spread(np.eye(1, 402, 200), 120)[0]
    exact = 10 * np.exp(-np.abs(np.arange(401) - 200) * 10 / 120) / (2 * 120)
    assert spread[100:300] == pytest.approx(exact[100:300], rel=0.01)
    assert spread.sum() == pytest.approx(1)
    assert spread[-1] == 0


def test_held_out_time_chooses_the_width(tmp_path):
    tight = hotspots_of(site_with(tmp_path / "a", incidents_at(120, 80, 8, 200))).all_hours
    roads = [street(f"r{i}", (i * 10, 0), (i * 10 + 10, 0)) for i in range(2000)]
    along = [row | {"y": 0} for row in incidents_at(10_000, 0, 8, 100, spread_m=1500)]
    loose = hotspots_of(site_with(tmp_path / "b", along, roads)).all_hours
    assert tight.weights["same road"] > 0.9
    assert loose.weights["same road"] < 0.1 < 0.5 < loose.weights["120 m"] + loose.weights["500 m"]
    for mixture in (tight, loose):
        assert mixture.shares.min() > 0
        assert mixture.shares.sum() == pytest.approx(1)


def test_a_shift_has_its_own_hot_spot_on_the_sites_clock(tmp_path):
    site = site_with(tmp_path, incidents_at(40, 0, 23, 150) + incidents_at(360, 400, 9, 150, seed=1))
    night, day = (site.roads.position_by_id[road] for road in ("Street0-0", "Street4-5"))
    for hour, hot, cold in ((22, night, day), (6, day, night)):
        start = (MONDAY + pd.Timedelta(hours=hour)).tz_convert("UTC")
        benefit = with_shift_benefit(site, start, 8).roads.benefit
        assert benefit[hot] == 1
        assert np.median(benefit) < benefit[cold] < 0.3  # shrunk towards all hours, not forgotten
        assert benefit.min() > 0


def test_hours_with_no_incidents_keep_the_benefits_and_zero_stays_zero(tmp_path):
    roads = grid_streets(6)
    roads[0]["benefit"], roads[1]["benefit"] = 0, 1
    site = site_with(tmp_path, incidents_at(40, 0, 23, 50), roads)
    assert with_shift_benefit(site, MONDAY, 8).roads.benefit == pytest.approx(site.roads.benefit)
    assert with_shift_benefit(site, MONDAY + pd.Timedelta(hours=20), 8).roads.benefit[0] == 0


def test_no_history_changes_nothing(tmp_path):
    for name, incidents in (("none", []), ("far", incidents_at(9000, 0, 1, 5))):
        site = site_with(tmp_path / name, incidents)
        assert with_shift_benefit(site, MONDAY, 8) is site


def test_which_times_are_like_a_shift():
    times = [
        "2024-03-05 23:30",
        "2024-03-06 05:59",
        "2024-03-06 06:00",
        "2024-03-09 23:00",
        "2024-03-06",
        None,
    ]
    any_day, same_days = like_shift(pd.DatetimeIndex(times, tz=ZONE), MONDAY + pd.Timedelta(hours=22), 8)
    assert any_day.tolist() == [True, True, False, True, False, False]
    assert same_days.tolist() == [True, True, False, False, False, False]


def test_a_bad_incident_is_pointed_at(tmp_path):
    site = site_with(tmp_path, [{"time": "2024-01-01", "x": 0, "y": 0, "severity": -1}])
    with pytest.raises(InputError, match=r"incidents.csv, row 2, column 'severity'"):
        read_incidents(site)


def test_undated_incidents_find_their_hot_spots_too(tmp_path):
    roads = [street(f"r{n}", (100 * n, 0), (100 * n + 100, 0)) for n in range(50)]
    rows = [{"time": "", "x": 1000 * spot + 450, "y": 0} for spot in range(5) for _ in range(20)]
    site = site_with(tmp_path, rows, roads)
    shares = hotspots_of(site).all_hours.shares
    assert shares[4::10].sum() > 0.9
