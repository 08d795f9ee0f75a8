import errno
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from scheduler.site.folder import load_site
from scheduler.site.history import with_shift_benefit
from tests.sites import street, write_site

CAMERAS = "id,name,x,y,status\na,North,0,90,on\nb,South,0,-90,on\nc,East,90,0,on\nd,West,-90,0,on"
ROADS = 'id,wkt\nA,"LINESTRING (0 0, 400 0)"\nB,"LINESTRING (400 0, 400 250)"\nC,"LINESTRING (400 0, 480 0)"'


def crashes(x, y, count=30, year=2023):
    return "time,x,y\n" + "\n".join(f"{year}-01-{day + 1:02} 08:00,{x},{y}" for day in range(count))


def put(road, column, value):
    def change(table):
        table.loc[road, column] = value

    return change


def benefits(imported):
    roads = load_site(imported.site).roads
    return dict(zip(roads.ids, roads.benefit, strict=True))


def test_importing_the_same_files_again_changes_nothing(imported):
    files = {"roads": ROADS, "cameras": CAMERAS, "incidents": crashes(150, 3)}
    imported(**files)
    first = imported.snapshot()
    for again in (files, *({kind: text} for kind, text in files.items())):
        assert "Nothing changed." in imported(**again)["notes"]
        assert imported.snapshot() == first


def test_the_order_of_imports_makes_no_difference(imported):
    imported(incidents=crashes(150, 3))
    imported(roads=ROADS)
    one_way_round = benefits(imported)
    imported.site = imported.folder / "other"
    imported(roads=ROADS, incidents=crashes(150, 3))
    assert benefits(imported) == one_way_round


def test_corrections_outlive_an_update(imported):
    def correct(table):
        table.loc["a", ["x", "height_m", "contact"]] = [5, 12.5, "Ann"]
        table.loc["mine"] = table.loc["b"]
        table.loc["d", "name"] = "Westgate"
        return table.drop("b")

    imported(cameras=CAMERAS)
    imported.edit("cameras", correct)
    update = "id,name,x,y,status\na,Northgate,1,91,off\nb,South,0,-90,on\ne,New,50,50,on"
    for _ in range(2):
        imported(cameras=update)
        table = imported.table("cameras")
        assert table.index.tolist() == ["a", "d", "mine", "e"]
        row = table.loc["a", ["name", "x", "y", "online", "height_m", "contact"]]
        assert row.tolist() == ["Northgate", 5, 91, False, 12.5, "Ann"]


def test_cameras_without_ids_keep_theirs(imported):
    imported(cameras="name,x,y\nNorth,0,90\nSouth,0,-90\nEast,90,0")
    imported(cameras="name,x,y\nNew,50,50\nSouthgate,0,-90\nNorth,3,95")
    assert imported.table("cameras")["name"].to_dict() == {"c1": "North", "c2": "Southgate", "c4": "New"}


def test_other_lists_can_be_added_and_presets_keep_their_camera(imported):
    imported("--cameras", imported.file("id,x,y\na,7,7", "more.csv"), cameras=CAMERAS)
    imported("--add", cameras="id,x,y\nz,9,9")
    assert imported.table("cameras").index.tolist() == ["a", "b", "c", "d", "a-2", "z"]
    (imported.site / "presets.csv").write_text("camera,preset,pan_deg,tilt_deg\nc,gate,10,-5")
    imported(cameras="id,x,y\nz,9,9")
    assert imported.table("cameras").index.tolist() == ["c", "z"]


def test_junctions_and_roads_keep_their_names_when_the_file_grows(imported):
    header, *rows = [row.partition(",")[2] for row in ROADS.split("\n")]
    imported(roads="\n".join([header, *rows]))
    before = imported.table("roads")[["from", "to"]]
    imported(roads="\n".join([header, '"LINESTRING (-100 0, 0 0)"', *rows[::-1]]))
    pd.testing.assert_frame_equal(imported.table("roads").loc[before.index, ["from", "to"]], before)


def test_history_splits_long_roads_and_finds_the_hot_part(imported):
    imported(roads=ROADS, incidents=crashes(150, 3))
    table = imported.table("roads")
    assert table.index.tolist() == ["A.1", "A.2", "A.3", "A.4", "B.1", "B.2", "B.3", "C"]
    assert table["length_m"].sum() == pytest.approx(730, abs=0.05)
    assert table["benefit"]["A.2"] == 1
    assert 0 < table["benefit"].min() < table["benefit"].drop("A.2").max() < 0.05
    assert table["map_benefit"].groupby(table["part_of"]).sum().tolist() == pytest.approx(
        [1, 0.625], abs=1e-3
    )


def test_benefits_set_by_hand_outlive_history_until_they_are_blanked(imported):
    imported(roads=ROADS)
    imported.edit("roads", put("B", "benefit", 0))
    imported(incidents=crashes(150, 3))
    imported.edit("roads", put("A.4", "benefit", 0.777))
    for files in ({"incidents": crashes(440, 0, 31, 2024)}, {"roads": ROADS}):
        imported(**files)
        assert [benefits(imported)[road] for road in ("B", "A.4", "C")] == [0, 0.777, 1]
    imported.edit("roads", put("A.4", "benefit", np.nan))
    imported(roads=ROADS)
    assert benefits(imported)["A.4"] < 0.1


def test_history_on_a_site_made_by_hand_keeps_its_values_turns_and_directions(imported):
    roads = [
        street(
            "A", (0, 0), (300, 0), benefit=0.6, oneway="yes", geometry="LINESTRING (300 0, 0 0)", owner="City"
        ),
        street("B", (300, 0), (300, 200), benefit=0.2),
        street("C", (300, 200), (0, 0)),
    ]
    write_site(imported.site, roads, turns=[{"from_road": "A", "via": "300_0", "to_road": "B"}])
    imported(incidents=crashes(50, 0))
    site, table = load_site(imported.site), imported.table("roads")
    assert table.loc["A.1", ["from", "oneway", "benefit", "map_benefit", "owner"]].tolist() == [
        "0_0",
        True,
        1,
        0.2,
        "City",
    ]
    assert list(site.roads.lines[0].coords) == [(0, 0), (100, 0)]
    assert imported.table("turns").to_numpy().tolist() == [["A.3", "300_0", "B.1"]]
    assert with_shift_benefit(site, pd.Timestamp("2024-01-01 06:00Z"), 8).roads.benefit.argmax() == 0


def test_a_failed_import_leaves_the_site_as_it_was(imported):
    imported(roads=ROADS, cameras=CAMERAS)
    assert "no position" in imported.refusal(cameras="id,x,y\nz,9,9", incidents="a,b\n1,2")
    settings, dead_end = imported.site / "site.toml", imported.table("roads")["to"]["C"]
    settings.write_text(settings.read_text().replace("units = 1", f'depot = "{dead_end}"'))
    assert "The site is unchanged" in imported.refusal(roads=ROADS.rpartition("\n")[0])
    assert "overwrite" in imported.refusal(cameras=imported.site / "cameras.csv")


def test_comments_in_the_settings_are_kept(imported):
    imported(cameras=CAMERAS)
    settings = imported.site / "site.toml"
    settings.write_text(f"# ours\n{settings.read_text()}")
    imported("--timezone", "Asia/Tokyo", cameras=CAMERAS)
    assert settings.read_text().startswith("# ours")
    assert load_site(imported.site).settings.timezone == "Asia/Tokyo"


@pytest.mark.parametrize("is_new", [True, False])
def test_a_full_disk_changes_nothing(imported, monkeypatch, is_new):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    if not is_new:
        imported(roads=ROADS)
    monkeypatch.setattr(os, "fsync", full)
    assert "No space" in imported.refusal(roads=ROADS, incidents=crashes(150, 3))


_KILLED_AT_A_MOVE = """
import os, sys
from pathlib import Path
from scheduler.site.changes import change_site
moves_left = int(sys.argv[3])
def count(event, _):
    global moves_left
    if event == "os.rename" and (moves_left := moves_left - 1) < 0:
        os._exit(9)
sys.addaudithook(count)
change_site(Path(sys.argv[1]), Path(sys.argv[2]))
"""


def test_a_kill_at_any_moment_leaves_the_old_site_or_the_new(tmp_path):
    def site_of(folder, name):
        roads = [street(name, (0, 0), (9, 0))]
        return write_site(folder, roads, turns=[{"from_road": name, "via": "9_0", "to_road": name}])

    new, seen = site_of(tmp_path / "new", "new"), []
    for moves in range(8):
        site = site_of(tmp_path / str(moves), "old")
        command = [sys.executable, "-c", _KILLED_AT_A_MOVE, site, new, str(moves)]
        seen.append(
            (subprocess.run(command, cwd=Path(__file__).parents[2]).returncode, *load_site(site).roads.ids)
        )
    assert seen == [(9, "old")] * 4 + [(9, "new")] * 3 + [(0, "new")]


def test_corrections_stay_put_when_an_export_numbers_its_rows_afresh(imported):
    def numbered(header, rows):
        return "\n".join([header, *(f"{number},{row}" for number, row in enumerate(rows, start=1))])

    cameras, roads = ["0,90", "0,-90"], [row.partition(",")[2] for row in ROADS.split("\n")[1:]]
    imported(cameras=numbered("FID,x,y", cameras), roads=numbered("FID,wkt", roads))
    imported.edit("cameras", put("1", "height_m", 30))
    imported.edit("roads", put("2", "speed_mps", 3))
    for _ in range(2):
        imported(cameras=numbered("FID,x,y", ["7,7", *cameras]), roads=numbered("FID,wkt", roads[::-1][1:]))
        assert imported.table("cameras").query("height_m == 30")["y"].tolist() == [90]
        assert imported.table("roads").query("speed_mps == 3")["length_m"].tolist() == [250]
        assert len(imported.table("cameras")) == 3


def test_a_file_that_would_remove_most_of_the_site_is_a_question(imported):
    imported(cameras="id,x,y\n" + "\n".join(f"c{n},{10 * n},0" for n in range(30)))
    assert "lacks 30 of the site's 30 cameras" in imported.refusal(cameras=CAMERAS)
    imported("--replace", cameras=CAMERAS)
    assert len(imported.table("cameras")) == 4


def test_a_folder_of_other_files_is_not_taken_for_a_site(imported):
    imported.site.mkdir()
    (imported.site / "cameras.csv").write_text("id,x,y\nours,1,2")
    assert "could overwrite its cameras.csv" in imported.refusal(cameras=CAMERAS)


def test_a_kill_that_left_a_decided_change_is_finished_by_the_next_import(imported):
    imported(cameras=CAMERAS)
    (imported.site / ".change-to-finish").mkdir()
    (imported.site / ".change-to-finish" / "roads.csv").write_text("from,to,length_m\na,b,5")
    (imported.site / ".change-being-written").mkdir()
    (imported.site / ".change-being-written" / "turns.csv").write_text("half a fi")
    imported(cameras=CAMERAS)
    assert sorted(path.name for path in imported.site.iterdir()) == [
        "cameras.csv",
        "imported",
        "roads.csv",
        "site.toml",
    ]


OURS = (
    "id,name,lat,lon,status\n1,Gate,48.1012,11.5012,on\n2,Quay,48.1022,11.5022,on\n3,Mill,48.1032,11.5032,off"
)


def test_a_list_that_lacks_a_column_leaves_that_column_alone(imported):
    imported(cameras=OURS)
    heights = (
        "id,lat,lon,height_m\n3,48.1032,11.5032,8\n1,48.1012,11.5012,6\n2,48.1022,11.5022,7\n4,48.1,11.5,9"
    )
    assert "kept as last imported: name, online." in " ".join(imported(cameras=heights)["notes"])
    assert [(one.name, one.online, one.height_m) for one in load_site(imported.site).cameras] == [
        ("Gate", True, 6),
        ("Quay", True, 7),
        ("Mill", False, 8),
        ("", True, 9),
    ]
    imported("--column", "online=", cameras=heights)
    assert all(camera.online for camera in load_site(imported.site).cameras)


def test_a_second_owners_cameras_do_not_overwrite_those_with_the_same_ids(imported):
    imported(cameras=OURS)
    theirs = "id,name,lat,lon\n1,Ring,48.1112,11.5112\n2,Quay,48.1122,11.5122\n9,Park,48.1132,11.5132"
    for _ in range(2):
        imported("--add", cameras=theirs)
        cameras = imported.table("cameras")
        assert cameras["name"].to_dict() == {
            "1": "Gate",
            "2": "Quay",
            "3": "Mill",
            "1-2": "Ring",
            "9": "Park",
        }
        assert cameras["lat"].tolist() == [48.1012, 48.1122, 48.1032, 48.1112, 48.1132]


def test_a_camera_that_moves_to_anothers_pole_is_no_renumbering(imported):
    imported(cameras=OURS)
    imported(cameras=OURS.replace("48.1032,11.5032", "48.1022,11.5022") + "\n7,New,48.1052,11.5032,on")
    assert imported.table("cameras").index.tolist() == ["1", "2", "3", "7"]


def test_added_roads_overwrite_none_and_are_valued_and_counted_with_the_rest(imported):
    imported("--crs", "local", roads='id,wkt\n1,"LINESTRING (0 0, 400 0)"\n2,"LINESTRING (400 0, 400 200)"')
    for _ in range(2):
        found = imported("--add", roads='id,wkt\n1,"LINESTRING (400 200, 440 200)"')
        assert imported.table("roads")["benefit"].to_dict() == {"1": 1, "2": 0.5, "1-2": 0.1}
        assert "3 roads between junctions, 0.6 km in one piece" in " ".join(found["notes"])
