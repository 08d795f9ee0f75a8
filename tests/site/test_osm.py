import bz2
import gzip

import osmium
import pytest
from pyproj import Geod

from scheduler.site.folder import load_site


def tags(named):
    return "".join(f'<tag k="{key.replace("__", ":")}" v="{value}"/>' for key, value in named.items())


def node(number, east, north, **named):
    place = f'lon="{24.9 + east / 1000:.4f}" lat="{60.1 + north / 1000:.4f}"'
    return f'<node id="{number}" {place}>{tags(named)}</node>'


def way(number, nodes, **named):
    refs = "".join(f'<nd ref="{ref}"/>' for ref in nodes)
    return f'<way id="{number}">{refs}{tags(named)}</way>'


def relation(number, members, **named):
    listed = "".join(f'<member type="{kind}" ref="{ref}" role="{role}"/>' for kind, ref, role in members)
    return f'<relation id="{number}">{listed}{tags(named)}</relation>'


def square(first, east, north, side):
    corners = [(0, 0), (side, 0), (side, side), (0, side)]
    return [node(first + n, east + x, north + y) for n, (x, y) in enumerate(corners)]


TOWN = "".join(
    [
        '<osm version="0.6">',
        *(
            node(n, *spot)
            for n, spot in enumerate([(0, 0), (4, 0), (6, 0), (8, 0), (4, 2), (4, -2), (8, 2)], 1)
        ),
        *square(11, 1, 0.3, 1),
        *square(21, 5, 0.3, 1.5),
        *square(31, 5.5, 0.8, 0.5),
        node(41, 4, 0.1, man_made="surveillance", camera__type="fixed", camera__direction="SW"),
        node(42, 1.5, 1, man_made="surveillance", surveillance="indoor"),
        way(1, [1, 2, 3], highway="primary", name="Main", maxspeed="30 mph"),
        way(2, [4, 3], highway="primary", name="Main", maxspeed="30 mph"),
        way(3, [5, 2], highway="residential", name="Up", oneway="-1"),
        way(4, [2, 6], highway="residential", name="Tube", tunnel="yes"),
        way(5, [5, 7], highway="footway"),
        way(6, [4, 7, 99, 5], highway="residential", name="Edge", bridge="yes"),
        way(7, [6, 4], highway="service", access="private"),
        way(11, [11, 12, 13, 14, 11], building="yes"),
        way(21, [21, 22, 23, 24, 21]),
        way(31, [31, 32, 33, 34, 31]),
        way(32, [31, 32, 33, 31], building="roof"),
        relation(1, [("way", 21, "outer"), ("way", 31, "inner")], type="multipolygon", building="yes"),
        relation(
            2,
            [("way", 4, "from"), ("node", 2, "via"), ("way", 3, "to")],
            type="restriction",
            restriction="no_straight_on",
        ),
        "</osm>",
    ]
)


@pytest.fixture
def town(imported):
    return imported.file(TOWN, "town.osm")


def test_roads_buildings_and_turns(imported, town):
    accounts = imported.attempt("--json", roads=town).json()["files"]
    site = load_site(imported.site)
    roads = site.roads
    ends = [
        (roads.junctions[start], roads.junctions[end])
        for start, end in zip(roads.start, roads.end, strict=True)
    ]
    assert list(zip(roads.names, ends, roads.oneway, roads.level, strict=True)) == [
        ("Main", ("n1", "n2"), False, 0),
        ("Main", ("n2", "n4"), False, 0),
        ("Up", ("n2", "n5"), True, 0),
        ("Tube", ("n2", "n6"), False, -1),
        ("Edge", ("n4", "n7"), False, 1),
    ]
    assert roads.length_m[0] == pytest.approx(Geod(ellps="WGS84").inv(24.9, 60.1, 24.904, 60.1)[2], abs=0.01)
    assert roads.benefit / roads.length_m * roads.length_m[0] == pytest.approx(
        [1, 1, 0.2, 0.2, 0.2], rel=1e-3
    )
    assert roads.speed_mps[0] == 13.41
    assert roads.banned_turns.tolist() == [[3, 1, 2]]
    assert [len(building.interiors) for building in site.obstacles] == [0, 1]
    assert [item["place"] for account in accounts for item in account["left_out"]] == [
        "way 5",
        "way 7",
        "way 32",
    ]
    assert "OpenStreetMap" in site.settings.credit
    assert not site.cameras


def test_every_packing_gives_the_same_site(imported, town):
    imported(roads=town)
    expected = {name: content for name, content in imported.snapshot().items() if "left_out" not in name}
    with osmium.SimpleWriter(town.with_suffix(".osm.pbf")) as writer:
        for thing in osmium.FileProcessor(town):
            writer.add(thing)
    for suffix, packer in ((".osm.gz", gzip), (".osm.bz2", bz2)):
        town.with_suffix(suffix).write_bytes(packer.compress(town.read_bytes()))
    for suffix in (".osm.gz", ".osm.bz2", ".osm.pbf"):
        imported.site = imported.folder / f"site{suffix}"
        imported(roads=town.with_suffix(suffix))
        assert expected.items() <= imported.snapshot().items()


def test_mapped_cameras_come_on_request(imported, town):
    found = imported(roads=town, cameras=town)
    (camera,) = load_site(imported.site).cameras
    assert (camera.id, camera.is_ptz, camera.heading_deg) == ("n41", False, 225)
    assert [(item["place"], item["reason"]) for item in found["left_out"]] == [("node 42", "it is indoors")]


def test_turns_and_corrections_follow_a_split_and_a_new_extract(imported, town):
    imported(roads=town, incidents="time,lon,lat\n2024-01-01,24.901,60.1")
    turns = imported.table("turns").to_numpy().tolist()
    assert turns == [["w4-1.1", "n2", "w3-1.1"]]
    imported.edit(
        "roads", lambda roads: roads.assign(name=roads["name"].mask(roads.index == "w1-1.2", "Market"))
    )
    imported(roads=imported.file(TOWN.replace("Main", "High"), "town.osm"))
    site = load_site(imported.site)
    assert site.roads.names[:3] == ("High", "Market", "High")
    assert imported.table("turns").to_numpy().tolist() == turns
    assert len(site.obstacles) == 2


def test_an_extract_past_the_limit_is_refused_before_it_is_read(imported, town, monkeypatch):
    monkeypatch.setattr("scheduler.site.importers.osm_file.MAX_WAYS", 3)
    monkeypatch.delattr("scheduler.site.importers.osm_file._ways_and_relations")
    assert "than the limit of 3. Export only the area" in imported.refusal(roads=town)


def ring(imported, middle=None, **street):
    """A square of streets with a tail at node 3. Node 5 is in the middle of one side."""
    things = [*square(1, 0, 0, 2), node(5, 1, 0, **middle or {}), node(6, 4, 2)]
    things += [way(1, [1, 5, 2], highway="residential", **street), way(2, [2, 3, 4, 1], highway="primary")]
    things.append(way(3, [3, 6], highway="service"))
    imported(roads=imported.file(f'<osm version="0.6">{"".join(things)}</osm>', "ring.osm"))
    return imported.table("roads")


@pytest.mark.parametrize(
    ("barrier", "is_cut"),
    [
        ({"barrier": "bollard"}, True),
        ({"barrier": "block", "bicycle": "yes"}, True),
        ({"barrier": "bollard", "emergency": "yes"}, False),
        ({"barrier": "bollard", "bollard": "rising"}, False),
        ({"barrier": "toll_booth"}, False),
    ],
)
def test_no_route_leads_through_a_bollard(imported, barrier, is_cut):
    side = ring(imported, barrier).filter(like="w1-", axis=0)
    expected = [["n1", "n5"], ["n5b", "n2"]] if is_cut else [["n1", "n2"]]
    assert side[["from", "to"]].to_numpy().tolist() == expected
    assert side["length_m"].sum() == pytest.approx(111.2, abs=0.1)


def test_a_street_may_be_one_way_for_cars_alone(imported):
    side = ring(imported, oneway="no", oneway__motor_vehicle="-1").loc["w1-1"]
    assert (side["from"], side["to"], side["oneway"]) == ("n2", "n1", True)
