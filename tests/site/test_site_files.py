import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from brb.errors import InputError
from scheduler.site.cameras import CAMERA_COLUMNS, PRESET_COLUMNS
from scheduler.site.folder import load_site
from scheduler.site.importers.vocabulary import FIELDS
from scheduler.site.incidents import INCIDENT_COLUMNS, read_incidents
from scheduler.site.model import View
from scheduler.site.roads import ROAD_COLUMNS, TURN_COLUMNS
from scheduler.site.rules import find_rules
from scheduler.site.sensors import read_sensors
from scheduler.site.settings import Settings

DOCS = Path(__file__).parents[2] / "docs"
FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "site-format-1"


@pytest.fixture
def folder(imported):
    return shutil.copytree(FORMAT_1, imported.site)


def test_format_1_opens():
    site = load_site(FORMAT_1)
    roads, (gate, quay) = site.roads, site.cameras
    assert (site.name, site.settings.patrol.depot) == ("Harbour", ("gate", "quay"))
    assert [(kind.attack_s, kind.weight) for kind in site.settings.intruder.attack_s] == [(300, 2), (600, 1)]
    assert roads.length_m == pytest.approx([173.98, 111.01, 250], abs=0.02)
    assert (roads.benefit.tolist(), roads.oneway.tolist()) == ([1, 0.5, 1], [False, True, False])
    assert roads.lines[1].coords[0] == roads.lines[0].coords[-1]  # it was drawn backwards
    assert roads.banned_turns.tolist() == [[0, 0, 2]]
    assert (gate.id, gate.range_m, gate.assumed, gate.pan_limits_deg) == ("01", 150, {"range_m"}, (340, 200))
    assert gate.presets == {"dock": View(90, -5, 20)}
    assert (quay.is_ptz, quay.online, quay.heading_deg) == (False, False, 270)
    assert [round(area.area, -1) for area in (*site.obstacles, *site.privacy_zones)] == [3860, 970]
    assert list(read_sensors(site)) == ["s1"]
    incidents = read_incidents(site)
    assert (incidents.times.hour.tolist(), incidents.severity.tolist()) == ([22, 22], [3, 1])
    with pytest.raises(ValueError, match="read-only"):
        roads.benefit[0] = 0


def test_a_format_1_site_remembers_its_corrections(folder, imported):
    imported(cameras="id,name,lon,lat\n01,Old gate,-9.14,38.7001\n02,New quay,-9.138,38.7001")
    assert [camera.name for camera in load_site(folder).cameras] == ["Gate", "New quay"]


def test_ends_and_lengths_are_enough(tmp_path):
    (tmp_path / "site.toml").write_text("format = 1")
    (tmp_path / "roads.csv").write_text("Corridors\n\nFrom;To;Length (m)\nhall;lab;12,5\n;;\nlab;hall;3\n")
    roads = load_site(tmp_path).roads
    assert (roads.ids, roads.length_m.tolist(), roads.benefit.tolist()) == (("r1", "r2"), [12.5, 3], [1, 1])


def test_a_site_in_a_projection_of_its_own(tmp_path):
    (tmp_path / "site.toml").write_text('crs = "EPSG:2263"')  # New York, in feet
    (tmp_path / "roads.csv").write_text('from,to,geometry\na,b,"LINESTRING (984250 200000, 985250 200000)"')
    (tmp_path / "cameras.csv").write_text("id,lon,lat\nc,-74,40.7156")
    site = load_site(tmp_path)
    assert site.roads.length_m[0] == pytest.approx(304.8, abs=0.01)
    assert (site.cameras[0].x_m, site.cameras[0].y_m) == pytest.approx(site.roads.lines[0].coords[0], abs=10)


@pytest.mark.parametrize(
    ("name", "old", "new", "place", "remedy"),
    [
        ("roads.csv", ",250,", ",-250,", "row 4, column 'length_m'", "positive"),
        ("roads.csv", "r3,", "r1,", "row 4, column 'id'", "its own id"),
        ("roads.csv", "true,0.5", "true,1.5", "row 3, column 'benefit'", "from 0 to 1"),
        ("roads.csv", "true,0.5", "maybe,0.5", "row 3, column 'oneway'", "yes or no"),
        ("roads.csv", "r2,quay", "r2,", "row 3, column 'from'", "both ends"),
        ("roads.csv", "benefit", "benfit", "column 'benfit'", "Did you mean 'benefit'"),
        ("roads.csv", "(-9.14 38.7, ", "(", "row 2, column 'geometry'", "WKT"),
        ("roads.csv", "(-9.14 38.7, ", "(500000 4000000, ", "row 2, column 'geometry'", "local"),
        ("roads.csv", "(-9.14 38.7, ", "(38.7 -9.14, ", "row 2, column 'geometry'", "swapped"),
        ("cameras.csv", "02,Quay", "01,Quay", "row 3, column 'id'", "its own id"),
        ("cameras.csv", "fixed", "fxed", "row 3, column 'kind'", "Did you mean 'fixed'"),
        ("cameras.csv", "Gate,-9.14", "Gate,9.14", "row 2, column 'lon'", "signs"),
        ("cameras.csv", "Gate,-9.14", "Gate,", "row 2, column 'lon'", "Fill it in"),
        ("cameras.csv", "55,3,", "55,60,", "row 2, column 'min_fov_deg'", "narrowest"),
        ("cameras.csv", "-20,200", "-20,", "row 2, column 'pan_max_deg'", "both or neither"),
        ("presets.csv", "01,", "011,", "row 2, column 'camera'", "Did you mean '01'"),
        ("turns.csv", "r3", "r33", "row 2, column 'to_road'", "Did you mean 'r3'"),
        ("turns.csv", "r3", "r2", "row 2, column 'to_road'", "via"),
        (
            "site.toml",
            "speed_mps",
            "sped_mps",
            "setting 'patrol.sped_mps'",
            "Did you mean 'patrol.speed_mps'",
        ),
        ("site.toml", '"quay"', '"qauy"', "setting 'patrol.depot'", "Did you mean 'quay'"),
        ("site.toml", "units = 2", "units = -1", "setting 'patrol.units'", "greater than"),
        ("site.toml", "format = 1", "format = 2", "setting 'format'", "should be 1"),
        ("site.toml", "Lisbon", "Lisboa", "setting 'timezone'", "Europe/Lisbon"),
        ("site.toml", "EPSG:4326", "EPSG:4978", "setting 'crs'", "local"),
        ("site.toml", '"Harbour"', "Harbour", "line 2", "quotes"),
        ("privacy.geojson", '"Polygon"', '"MultiLineString"', "feature 1", "as an area"),
        ("privacy.geojson", "-9.141, 38.7003", "38.7003, -9.141", "feature 1", "longitude before latitude"),
        ("obstacles.geojson", "}]}", "}]", "line 2", "Export it again"),
    ],
)
def test_a_fault_is_told_with_its_file_place_and_remedy(folder, name, old, new, place, remedy):
    (folder / name).write_text((folder / name).read_text().replace(old, new))
    with pytest.raises(InputError) as caught:
        load_site(folder)
    assert caught.value.file == folder / name
    assert place in str(caught.value)
    assert remedy in str(caught.value)


@pytest.mark.parametrize("name", ["roads.csv", "cameras.csv", "turns.csv", "privacy.geojson"])
def test_an_empty_file_is_refused(folder, name):
    (folder / name).write_text("")
    with pytest.raises(InputError, match=f"{name}: the file is empty"):
        load_site(folder)


def test_nothing_worth_guarding_and_too_many_roads_are_refused(folder, monkeypatch):
    pd.read_csv(folder / "roads.csv").assign(benefit=0).to_csv(folder / "roads.csv", index=False)
    with pytest.raises(InputError, match="every benefit is 0"):
        load_site(folder)
    monkeypatch.setattr("scheduler.site.roads.MAX_ROADS", 2)
    with pytest.raises(InputError, match="3 roads, past the limit of 2"):
        load_site(folder)


def test_a_sites_own_rules_come_before_the_bundled_ones(tmp_path):
    assert find_rules("camera_quality", tmp_path).parent != tmp_path
    (tmp_path / "camera_quality.yaml").touch()
    assert find_rules("camera_quality", tmp_path).parent == tmp_path


def test_a_sensor_with_a_lost_minus_is_refused(folder):
    (folder / "sensors.csv").write_text("id,lon,lat\ns1,9.139,38.7")
    with pytest.raises(InputError, match=r"row 2.*Check its signs"):
        read_sensors(load_site(folder))


def test_the_manual_names_every_setting_column_and_field():
    site_page, import_page = (
        set(re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`", (DOCS / name).read_text(encoding="utf-8")))))
        for name in ("site-files.md", "your-city.md")
    )
    defaults = Settings().model_dump()
    settings = {*defaults, *(key for held in defaults.values() if isinstance(held, dict) for key in held)}
    columns = {*ROAD_COLUMNS, *TURN_COLUMNS, *CAMERA_COLUMNS, *PRESET_COLUMNS, *INCIDENT_COLUMNS}
    assert (settings | columns) - site_page == set()
    assert {field for fields in FIELDS.values() for field in fields} - import_page == set()


def test_a_folder_that_is_no_site(tmp_path):
    for path, message in ((tmp_path, "no site.toml"), (tmp_path / "absent", "no such folder")):
        with pytest.raises(InputError, match=message):
            load_site(path)


def test_a_privacy_zone_drawn_carelessly_still_hides_its_area(folder):
    open_ring = "[[-9.141, 38.7], [-9.14, 38.701], [-9.14, 38.7], [-9.141, 38.701]]"  # and it crosses itself
    (folder / "privacy.geojson").write_text(f'{{"type": "Polygon", "coordinates": [{open_ring}]}}')
    assert sum(zone.area for zone in load_site(folder).privacy_zones) == pytest.approx(87 * 111 / 2, rel=0.01)


@pytest.mark.parametrize(
    "setting", ["width_px = 2", "height_m = 8000", "min_fov_deg = 0.001", "range_m = 0.2"]
)
def test_what_is_assumed_of_cameras_has_the_limits_of_their_columns(tmp_path, setting):
    (tmp_path / "site.toml").write_text(f"[cameras]\n{setting}")
    with pytest.raises(InputError, match=f"cameras.{setting.split()[0]}"):
        load_site(tmp_path)
