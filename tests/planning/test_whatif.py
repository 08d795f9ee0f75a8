import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from scheduler.cameras.planner import CameraPlanner
from scheduler.planning import siting, sweeps
from scheduler.planning.plan import camera_need
from scheduler.planning.scenario import Scenario
from scheduler.planning.shift import Shift
from scheduler.planning.whatif import WhatIf
from scheduler.planning.workers import open_workers
from scheduler.site.cameras import build_camera
from scheduler.site.folder import load_site
from tests.cameras import reference
from tests.sites import grid_streets, make_site, scattered_cameras

POSTMAN = Shift(method="postman", seed=0)


@pytest.mark.parametrize("same", [[], ["--units", 2, "--attack-s", 120], ["--rules", "camera_quality"]])
def test_no_change_shows_no_difference_and_today_is_the_plan(run, town, tmp_path, same):
    answer = run("whatif", town, "--json", *same).json()
    assert answer["before"] == answer["after"]
    assert (answer["most_changed"], answer["verdict"][:13]) == ([], "No difference")
    if not same:
        assert (
            answer["before"]
            == run("plan", town, "--seed", 0, "--out", tmp_path / "o", "--json").json()["summary"]
        )


@pytest.mark.parametrize(
    ("change", "sign"),
    [
        (["--camera-off", "c1", "--camera-off", "C2"], 1),
        (["--add-camera", "240,3"], -1),
        (["--move-camera", "c1=900,900"], 1),
        (["--units", 4], -1),
        (["--units", 0], 1),
        (["--attack-s", 30], 1),
        (["--close-road", "street 0", "--close-road", "Avenue 3", "--units", 1], 1),
    ],
)
def test_changes_move_the_risk_the_way_they_must(run, town, tmp_path, change, sign):
    site_before = {path: path.read_bytes() for path in town.iterdir()}
    answer = run("whatif", town, "--json", "--out", tmp_path / "out", *change).json()
    assert sign * (answer["after"]["residual_risk"] - answer["before"]["residual_risk"]) > answer["noise"]
    assert answer["most_changed"]
    assert "Where the risk changes" in (tmp_path / "out/whatif.html").read_text(encoding="utf-8")
    roads = pd.read_csv(tmp_path / "out/whatif_roads.csv")
    assert np.average(roads["risk_after"], weights=roads["benefit"]) == pytest.approx(
        answer["after"]["residual_risk"]
    )
    assert {path: path.read_bytes() for path in town.iterdir()} == site_before


def test_a_tiny_change_is_called_noise(run, town):
    answer = run("whatif", town, "--attack-s", 120.01, "--json").json()
    assert answer["within_noise"]
    assert "within noise" in answer["verdict"] or "No difference" in answer["verdict"]


def test_reused_views_give_the_cover_of_the_slow_reference(town):
    what_if = WhatIf(load_site(town), POSTMAN)
    scenario = Scenario(
        cameras_off="c0", cameras_moved=[{"id": "c2", "at": "163,158"}], cameras_added=[{"at": [3, 238]}]
    )
    changed = what_if.compare(scenario).changed
    tours = changed.deployment.tours
    assert [tour.camera.id for tour in tours] == ["c1", "c2", "c3", "c4", "new-1"]
    assert changed.cameras.options[0] is what_if.today.cameras.options[1]
    expected = reference.cover(changed.site, changed.cameras.quality.base, tours)
    assert changed.deployment.cover == pytest.approx(expected, abs=1e-6)


def test_a_closed_road_keeps_its_risk_and_the_depot_stays(town):
    comparison = WhatIf(load_site(town), POSTMAN).compare(Scenario(roads_closed="Street1-1"))
    road = comparison.today.site.roads.position_by_id["Street1-1"]
    assert comparison.today.deployment.policy.measures.catch_blind[road] > 0
    assert comparison.changed.deployment.policy.measures.catch_blind[road] == 0
    assert list(comparison.changed.patrols.depots) == list(comparison.today.patrols.depots)


def test_a_scenario_file_joins_the_options(run, town, tmp_path):
    file = tmp_path / "storm.toml"
    file.write_text('cameras_off = ["c1"]\nunits = 3\n[[cameras_added]]\nat = "240, 3"\n')
    from_file = run(
        "whatif", town, "--scenario", file, "--camera-off", "c2", "--method", "varied", "--json"
    ).json()
    options = ["--camera-off", "c1", "--camera-off", "c2", "--units", 3, "--add-camera", "240, 3"]
    assert from_file == run("whatif", town, *options, "--method", "varied", "--json").json()
    file.write_text("camera_off = ['c1']")
    assert "Did you mean 'cameras_off'" in run("whatif", town, "--scenario", file).err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--camera-off", "c11"], "Did you mean 'c1'"),
        (["--close-road", "iland"], "Did you mean 'island'"),
        (["--units", "-1"], "greater than or equal to 0"),
        (["--units", "1.5,2"], "integer"),
        (["--units", "4..1"], "rising range"),
        (["--attack-s", "1..900:1"], "limit of 200"),
        (["--attack-s", "nan"], "finite"),
        (["--move-camera", "1,2"], "ID=LAT,LON"),
        (["--add-cameras", 0], "from 1 to"),
        (["--rules", "camera_qualty.yaml"], "Did you mean"),
    ],
)
def test_a_slip_in_the_question_is_named(run, town, options, words):
    outcome = run("whatif", town, *options)
    assert outcome.code == 2
    assert words in outcome.err


def test_each_loss_matches_its_own_what_if(town):
    what_if = WhatIf(load_site(town), POSTMAN)
    table = sweeps.each_camera_off(what_if.today)
    assert table["risk_added"].is_monotonic_decreasing
    assert len(table) == 5
    for row in table.itertuples():
        after = what_if.compare(Scenario(cameras_off=row.id)).after
        assert (row.residual_risk, row.cover) == pytest.approx((after.residual_risk, after.cover), abs=0.003)
        left = [tour for tour in what_if.today.deployment.tours if tour.camera.id != row.id]
        cover = reference.cover(what_if.today.site, what_if.today.cameras.quality.base, left)
        missed = (1 - what_if.today.deployment.policy.measures.catch_watching) * (1 - cover)
        at_once = np.average(missed, weights=what_if.today.site.roads.benefit)
        assert what_if.today.summary.residual_risk + row.risk_added_at_once == pytest.approx(at_once)


def test_the_first_camera_proposed_is_the_best_of_every_junction(tmp_path):
    site = make_site(tmp_path, grid_streets(8, seed=4), settings="[cameras]\nmax_views = 1\nrange_m = 120")
    today = WhatIf(site, POSTMAN).today
    scenario, table = siting.propose_cameras(today, 3)
    need = camera_need(site.roads.benefit, today.deployment.policy)

    def gain(x, y):
        camera = build_camera("new", (x, y), site.settings.cameras, {})
        return need @ CameraPlanner(replace(site, cameras=(camera,))).together(need).cover

    best = max(gain(80.0 * i, 80.0 * j) for i in range(8) for j in range(8))
    assert gain(*table.loc[0, ["x", "y"]]) == pytest.approx(best)
    assert len({new.at for new in scenario.cameras_added}) == 3


def test_sweeps_through_the_command(run, town, tmp_path):
    options = ["--add-cameras", 2, "--each-camera-off", "--units", "1..3", "--method", "postman"]
    outcome = run("whatif", town, *options, "--out", tmp_path / "out")
    assert "If 2 cameras are added" in outcome.out
    answer = json.loads((tmp_path / "out/whatif.json").read_bytes())
    assert answer["after"]["cover"] > answer["before"]["cover"]
    assert (len(answer["proposed_cameras"]), len(answer["each_camera_off"])) == (2, 7)
    assert [point["units"] for point in answer["curve"]] == [1, 2, 3]
    assert np.all(np.diff([point["catch_blind"] for point in answer["curve"]]) > 0)


def test_a_cluster_gives_the_same_answers_though_a_worker_dies(tmp_path):
    distributed = pytest.importorskip("distributed")
    site = make_site(tmp_path, grid_streets(8), scattered_cameras(120, 560, range_m=90, min_fov_deg=20))
    today = WhatIf(site, POSTMAN).today
    points = sweeps.curve_points([1, 2], [100, 400])
    killed = []

    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", processes=True
    ) as cluster:
        address = cluster.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--nthreads=1", "--no-nanny"]
        command += ["--host=127.0.0.1", "--no-dashboard"]
        environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
        processes = [subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) for _ in range(2)]

        def kill_one(step, share_done):
            if share_done and not killed:
                killed.append(share_done)
                processes[0].kill()

        try:
            cluster.wait_for_workers(2, timeout=120)
            with open_workers(address) as workers:
                losses = sweeps.each_camera_off(today, workers, kill_one)
                proposed = siting.propose_cameras(today, 2, workers)[1]
                curve = sweeps.curve(today, points, workers)
            assert len(cluster.scheduler.workers) == 1
        finally:
            for process in processes:
                process.kill()
                process.wait()
    assert 0 < killed[0] < 1
    pd.testing.assert_frame_equal(losses, sweeps.each_camera_off(today))
    pd.testing.assert_frame_equal(proposed, siting.propose_cameras(today, 2)[1])
    pd.testing.assert_frame_equal(curve, sweeps.curve(today, points))
