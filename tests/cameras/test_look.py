import json
import math

import numpy as np
import pytest
import shapely

import brb
from brb.errors import InputError
from scheduler.cameras.look import Lookout
from scheduler.cameras.quality import PictureQuality
from scheduler.site.folder import load_site
from scheduler.site.rules import find_rules
from scheduler.site.spots import parse_spot
from tests.cameras import reference
from tests.sites import grid_blocks, grid_streets, make_site, scattered_cameras, street, write_site

ROAD = [street("main", (-300, 0), (300, 0), name="Main Street")]
BASE = brb.load(find_rules("camera_quality"))


def camera(name, x, y, **columns):
    return {"id": name, "x": x, "y": y, **columns}


def reasons(look):
    return {note.camera: note.text for note in look.passed_over}


def test_aim_zoom_and_quality_match_a_calculation_by_hand(tmp_path):
    site = make_site(tmp_path, ROAD, [camera("side", 0, -30), camera("along", -60, 0)])
    along, side = Lookout(site).rank((0, 0)).offers
    slant_m = math.hypot(60, 8)
    assert (along.camera, side.camera) == ("along", "side")
    assert along.view == pytest.approx(
        (90, -math.degrees(math.atan(8 / 60)), 2 * math.degrees(math.atan(5 / slant_m)))
    )
    assert along.pixels_per_m == pytest.approx(192)
    assert along.quality == pytest.approx(BASE.score([5 * math.sqrt(3), -along.view.tilt_deg])[0])
    assert (
        along.reason == "60 m to the west; looks along Main Street (8°); enough detail to recognise a person"
    )
    assert side.view.pan_deg == 0
    assert "across Main Street (90°)" in side.reason


def test_a_heading_overrides_the_road(tmp_path):
    site = make_site(tmp_path, ROAD, [camera("side", 0, -30), camera("along", -60, 0)])
    assert Lookout(site).rank((0, 0), heading_deg=180).offers[0].camera == "side"


def test_each_camera_that_cannot_help_is_given_its_reason(tmp_path):
    cameras = [
        camera("off", 10, 0, online="no"),
        camera("blocked", 0, 50),
        camera("away", -20, 0, kind="fixed", heading_deg=270),
        camera("unaimed", -21, 0, kind="fixed"),
        camera("limited", 30, 0, pan_min_deg=0, pan_max_deg=180),
        camera("stored", 40, 0),
        camera("taken", -45, 0),
        camera("coarse", -190, 0, min_fov_deg=60),
        camera("distant", 250, 0),
    ]
    presets = [{"camera": "stored", "preset": "east", "pan_deg": 90, "tilt_deg": -10}]
    site = make_site(tmp_path, ROAD, cameras, obstacles=[shapely.box(-5, 20, 5, 30)], presets=presets)
    look = Lookout(site).rank((0, 0), unavailable={"taken": "is in use"})
    assert look.offers == ()
    assert look.verdict == "No camera sees this: the nearest, off, is offline."
    assert reasons(look) == {
        "off": "is offline",
        "blocked": "is blocked by a building",
        "away": "is fixed, and the spot is out of its frame",
        "unaimed": "is fixed and has no heading_deg, so it gives no cover",
        "limited": "cannot pan that far",
        "stored": "has no preset that shows it",
        "taken": "is in use",
        "coarse": "would give a picture that the rules score 0",
    }


def test_a_camera_at_its_pan_limit_zooms_out_to_take_the_spot_in(tmp_path):
    site = make_site(tmp_path, ROAD, [camera("c", -40, 0, pan_min_deg=300, pan_max_deg=75)])
    (offer,) = Lookout(site).rank((0, 0)).offers
    assert offer.view.pan_deg == pytest.approx(75)
    assert 30 < offer.view.fov_deg < 60
    assert reference.in_frame(site.cameras[0], offer.view, 0, 0)


def test_the_sharpest_preset_is_offered(tmp_path):
    presets = [
        {"camera": "c", "preset": name, "pan_deg": pan, "tilt_deg": -9, "fov_deg": fov}
        for name, pan, fov in (("wide", 90, 60), ("close", 92, 12), ("beside", 110, 5))
    ]
    (offer,) = Lookout(make_site(tmp_path, ROAD, [camera("c", -50, 0)], presets=presets)).rank((0, 0)).offers
    assert (offer.preset, offer.view) == ("close", (92, -9, 12))


def test_privacy_zones(tmp_path):
    cameras = [camera("ptz", -50, 0), camera("fixed", -40, 0, kind="fixed", heading_deg=90)]
    lookout = Lookout(make_site(tmp_path, ROAD, cameras, privacy=[shapely.box(-2, 3, 30, 30)]))
    look = lookout.rank((0, 0))
    assert [offer.camera for offer in look.offers] == ["ptz"]
    assert look.offers[0].view.pan_deg > 92, "the frame slides away from the zone"
    assert reasons(look) == {"fixed": "would show a privacy zone"}
    assert lookout.rank((5, 10)).verdict == "No camera sees this: it is in a privacy zone."
    assert reasons(lookout.rank((40, 20)))["ptz"] == "would show a privacy zone"


def test_a_tunnel_is_unseen_but_the_road_over_it_is_not(tmp_path):
    roads = [street("under", (-100, 0), (100, 0), level=-1), street("over", (0, -100), (0, 100))]
    lookout = Lookout(make_site(tmp_path, roads, [camera("c", 0, 40)]))
    assert lookout.rank((50, 0)).verdict == "No camera sees this: it is in a tunnel."
    assert "looks along" in lookout.rank((0, 0)).offers[0].reason


@pytest.mark.parametrize("seed", range(3))
def test_offers_agree_with_independent_geometry(tmp_path, seed):
    rng = np.random.default_rng(seed)
    cameras = scattered_cameras(60, 240, seed)
    for row in cameras[:15]:
        row.update(kind="fixed", heading_deg=rng.integers(360))
    for row in cameras[15:35]:
        row.update(pan_min_deg=rng.integers(360), pan_max_deg=rng.integers(360))
    zone = shapely.box(100, 100, 125, 125)
    blocks = grid_blocks(4, setback_m=28)[:4]
    site = make_site(tmp_path, grid_streets(4), cameras, obstacles=blocks, privacy=[zone])
    lookout, offered = Lookout(site), 0
    mounted = {one.id: one for one in lookout._cameras}
    for x, y in rng.uniform(0, 240, (8, 2)):
        look = lookout.rank((x, y))
        assert [round(offer.quality, 6) for offer in look.offers] == sorted(
            (round(offer.quality, 6) for offer in look.offers), reverse=True
        )
        for offer in look.offers:
            own, offered = mounted[offer.camera], offered + 1
            ray = shapely.LineString([(own.x_m, own.y_m), (x, y)])
            assert ray.length <= 200 and not any(ray.intersects(block) for block in blocks)
            assert reference.in_frame(own, offer.view, x, y)
            assert 4 <= offer.view.fov_deg <= 60
            if own.pan_limits_deg:
                first, last = own.pan_limits_deg
                assert (offer.view.pan_deg - first + 1e-6) % 360 <= (last - first) % 360 + 1e-5
            for corner in zone.exterior.coords[:4]:
                line = shapely.LineString([(own.x_m, own.y_m), corner])
                if line.length <= 200 and not any(line.intersects(block) for block in blocks):
                    assert not reference.in_frame(own, offer.view, *corner)
        for name, why in reasons(look).items():
            ray = shapely.LineString([(mounted[name].x_m, mounted[name].y_m), (x, y)])
            if "inside" not in why and "heading" not in why:
                assert ("blocked" in why) == any(ray.intersects(block) for block in blocks)
    assert offered > 50


def test_other_rules_change_the_ranking(tmp_path):
    site = make_site(tmp_path, ROAD, [camera("low", -60, 0), camera("steep", 0, -5)])
    from_above = {
        "format": 1,
        "attributes": {"elevation": {"terms": {"flat": 0, "steep": 90}}},
        "output": {"grades": {"good": 1, "bad": 0}},
        "rules": [
            {"if": {"elevation": "flat"}, "then": {"bad": 1}},
            {"if": {"elevation": "steep"}, "then": {"good": 1}},
        ],
    }
    (tmp_path / "above.yaml").write_text(json.dumps(from_above))
    lookout = Lookout(site)
    assert lookout.rank((0, 0)).offers[0].camera == "low"
    lookout.quality = PictureQuality(site, brb.load(tmp_path / "above.yaml"))
    assert lookout.rank((0, 0)).offers[0].camera == "steep"


@pytest.fixture
def cameras_alone(tmp_path):
    (tmp_path / "site.toml").write_text("format = 1\n")
    (tmp_path / "cameras.csv").write_text("id,name,lat,lon\n007,[red]Bridge,51.05,-114.07\n")
    return tmp_path


def test_the_command_on_a_site_with_cameras_alone(run, cameras_alone):
    (found,) = run("look", cameras_alone, "--at", "51.0505,-114.07", "--json").json()["cameras"]
    assert found["id"] == "007"
    assert (found["pan_deg"] + 1) % 360 == pytest.approx(1)
    assert found["distance_m"] == pytest.approx(55.6, abs=0.1)
    assert found["quality"] == pytest.approx(BASE.score([5 * math.sqrt(3), 90])[0], abs=0.005)
    assert "007 ([red]Bridge) sees this best" in run("look", cameras_alone, "--at", "51.0505,-114.07").out
    far = run("look", cameras_alone, "--at", "51.06,-114.07", "--json").json()
    assert far["cameras"] == []
    assert "1,112 m away, past its assumed range of 200 m" in far["verdict"]
    assert run("look", cameras_alone, "--at", "0,-24", "--json").json()["cameras"] == []


def test_a_site_with_no_cameras(run, tmp_path):
    assert "the site has no cameras" in run("look", write_site(tmp_path, ROAD), "--at", "-5,0").out


@pytest.mark.parametrize(
    "text",
    [
        "(51.05, -114.07)",
        "51.05 −114.07",
        "51,05;-114,07",
        "51,05, -114,07",
        "51.05° N, 114.07° W",
        "114.07w 51.05n",
    ],
)
def test_spellings_of_a_spot(cameras_alone, text):
    assert parse_spot(text, load_site(cameras_alone), "--at") == pytest.approx((0, 0), abs=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("-114.07,51.05", "did you mean 51.05,-114.07"),
        ("5655000,705000", "not in degrees"),
        *((text, "not a position") for text in ("51.05", "51,5,114", "nan,nan", "", "1,2,3,4,5")),
    ],
)
def test_a_bad_spot_is_refused(cameras_alone, text, message):
    with pytest.raises(InputError, match=message):
        parse_spot(text, load_site(cameras_alone), "--at")


def test_an_answer_that_could_not_check_for_buildings_says_so(tmp_path):
    cameras, house = [camera("c", -60, 0)], shapely.box(0, 20, 10, 30)
    assert "maps no buildings" in Lookout(make_site(tmp_path / "bare", ROAD, cameras)).rank((0, 0)).verdict
    built = make_site(tmp_path / "built", ROAD, cameras, obstacles=[house])
    assert "buildings" not in Lookout(built).rank((0, 0)).verdict
