from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import shapely

from scheduler.site.folder import load_site
from scheduler.site.importers import words
from scheduler.site.importers.repair import repair
from tests.sites import grid_streets

LOCAL = ["--crs", "local"]


def listing(*lines, **columns):
    return pd.DataFrame({"wkt": [f"LINESTRING ({line})" for line in lines], **columns}).to_csv(index=False)


def graph_of(lines, level=None, join_m=None):
    lines = np.array(
        [shapely.from_wkt(f"LINESTRING ({line})") if isinstance(line, str) else line for line in lines]
    )
    network = repair(lines, np.array(level or [0] * len(lines)), join_m, Path("roads.csv"))
    for road, ends in zip(network.roads, network.ends, strict=True):
        assert np.array(road.coords)[[0, -1]] == pytest.approx(network.junctions_m[ends])
    return nx.MultiGraph(network.ends.tolist()), network


@pytest.mark.parametrize(
    ("lines", "degrees", "length_m"),
    [
        (["0 0, 200 0", "100 -100, 100 100"], [1, 1, 1, 1, 4], 400),
        (["0 0, 200 0", "100 20, 100 120"], [1, 1, 1, 3], 320),
        (["0 0, 200 0", "100 30, 100 130"], [1, 1, 1, 1], 300),
        (["0 0, 200 0", "100 -2, 100 100"], [1, 1, 1, 3], 300),
        (["0 0, 200 0", "100 -10, 100 100"], [1, 1, 1, 1, 4], 310),
        (["0 0, 100 0", "120 0, 220 0"], [1, 1, 2], 220),
        (["0 0, 100 0", "110 0, 120 0", "130 0, 230 0"], [1, 1, 2, 2], 230),
        (["0 0, 200 0", "100 8, 100 108", "100 -8, 100 -108"], [1, 1, 1, 1, 4], 416),
        (["0 0, 100 0, 100 100, 0 0"], [2], 341.42),
    ],
)
def test_small_repairs(lines, degrees, length_m):
    graph, network = graph_of(lines)
    assert sorted(degree for _, degree in graph.degree) == degrees
    assert shapely.length(network.roads).sum() == pytest.approx(length_m, abs=0.01)


def test_a_bridge_is_not_a_junction():
    assert not nx.is_connected(graph_of(["0 0, 200 0", "100 -100, 100 100"], level=[0, 1])[0])
    assert not nx.is_connected(graph_of(["0 0, 200 0", "100 10, 100 100"], level=[-1, 0])[0])
    assert nx.is_connected(graph_of(["0 0, 200 0", "200 0, 300 0"], level=[0, 1])[0])


@pytest.mark.parametrize("seed", range(3))
def test_a_grid_with_frayed_ends_becomes_that_grid_again(seed):
    rng = np.random.default_rng(seed)
    ends = shapely.get_coordinates(shapely.from_wkt([road["geometry"] for road in grid_streets(8, 150)]))
    ends = ends.reshape(-1, 2, 2)
    frayed = ends + (ends[:, ::-1] - ends) * rng.uniform(4, 10, (len(ends), 2, 1)) / 150
    graph, _ = graph_of(rng.permutation(shapely.linestrings(frayed + rng.normal(0, 0.5, ends.shape))))
    assert nx.is_isomorphic(graph, nx.MultiGraph(nx.grid_2d_graph(8, 8)))


@pytest.mark.parametrize("seed", range(5))
def test_lines_that_geos_finds_in_reach_end_up_in_one_piece(seed):
    rng = np.random.default_rng(seed)
    lines = shapely.linestrings(
        rng.uniform(0, 1500, (60, 1, 2)) + rng.normal(0, 70, (60, 4, 2)).cumsum(axis=1)
    )
    reach = shapely.dwithin(shapely.boundary(lines)[:, None], lines, 25) | shapely.intersects(
        lines[:, None], lines
    )
    graph, network = graph_of(lines, join_m=25)
    pieces = [
        set(network.line[np.isin(network.ends[:, 0], list(piece))])
        for piece in nx.connected_components(graph)
    ]
    assert sorted(map(sorted, pieces)) == sorted(map(sorted, nx.connected_components(nx.Graph(reach))))


def test_a_finished_network_keeps_its_flyovers_and_dead_ends():
    grid = list(shapely.from_wkt([road["geometry"] for road in grid_streets(9, 100)]))
    lines = [*grid, "0 0, 200 100", "350 300, 350 385", "650 610, 650 660"]
    _, network = graph_of(lines)
    assert network.joins[["line", "gap_m"]].to_numpy().tolist() == [[len(lines) - 1, 10]]
    assert len(graph_of(lines, join_m=25)[1].joins) == 3


def test_joins_and_pieces_are_reported(imported):
    lines = "0 0, 200 0", "100 -100, 100 100", "220 0, 320 0", "0 500, 130 500"
    notes = " ".join(imported(*LOCAL, roads=listing(*lines, id=list("ABCD")))["notes"])
    assert "1 crossings and 1 gaps" in notes
    assert "80.0%" in notes
    assert "130 m at road D" in notes
    assert imported.table("roads").index.tolist() == ["A-1", "A-2", "B-1", "B-2", "C", "D"]
    assert imported.table("imported/roads_joins")["gap_m"].tolist() == [0, 20]


def test_benefit_is_value_times_length_and_never_zero(imported):
    lines = "0 0, 100 0", "100 0, 300 0", "300 0, 400 0", "400 0, 500 0"
    imported(*LOCAL, roads=listing(*lines, AADT=[8000, 2000, 0, None]))
    assert load_site(imported.site).roads.benefit.tolist() == [1, 0.5, 0.25, 0.625]


def test_one_way_lines_run_as_they_are_driven(imported):
    lines = "0 0, 100 0", "100 0, 200 0", "200 0, 300 0", "300 0, 400 0", "400 0, 300 0", "200 0, 300 0"
    found = imported(*LOCAL, roads=listing(*lines, oneway=list("FTBFFB"), maxspeed="30 mph"))
    roads = load_site(imported.site).roads
    assert roads.oneway.tolist() == [True, True, False, False]
    assert roads.end[0] == roads.end[1]
    assert roads.lines[1].coords[0] == (200, 0)
    assert roads.speed_mps[0] == 13.41
    assert [item["place"] for item in found["left_out"]] == ["row 7"]


@pytest.mark.parametrize(
    ("texts", "directions"),
    [
        (["T", "F", ""], [1, 0, 0]),
        (["FT", "TF", "N"], [1, -1, 0]),
        (["yes", "-1", "no", "perhaps"], [1, -1, 0, None]),
        (["W", "A", "T"], [1, -1, 0]),
    ],
)
def test_one_way_codes(texts, directions):
    assert words.directions(texts) == directions


def test_bad_lines_are_listed(imported):
    text = listing("0 0, 100 0", "5 5, 5 5", "oops", "0 0, nan 1", "100 0, 90000 0", "100 0, 100 100")
    found = imported(*LOCAL, roads=f"{text}POINT (1 1)")
    assert sorted(item["place"] for item in found["left_out"]) == [
        "row 3",
        "row 4",
        "row 5",
        "row 6",
        "row 8",
    ]
    assert len(imported.table("roads")) == found["kept"] == 2


def test_a_sites_own_table_comes_through_unchanged(imported):
    roads = pd.DataFrame(grid_streets(3)).set_index("id").assign(length_m=99)
    imported(roads=roads.to_csv())
    pd.testing.assert_frame_equal(imported.table("roads")[roads.columns], roads)


def test_a_list_of_junctions_needs_no_lines(imported):
    found = imported(roads="source,target,length\na,b,10\nb,c,20\nc,a,-5")
    assert load_site(imported.site).roads.benefit.tolist() == [0.5, 1]
    assert found["left_out"][0]["place"] == "row 4"
    assert "no lines were found" in imported.refusal(roads="street,ward\nMain,3")


def test_cross_streets_are_not_taken_for_junctions(imported):
    lines = [f"0 {y}, 100 {y}" for y in (0, 100, 200)]
    imported(*LOCAL, roads=listing(*lines, **{"from": "1st Ave", "to": "2nd Ave"}))
    assert len(load_site(imported.site).roads.junctions) == 6


def test_a_tangle_is_refused(imported):
    lines = [f"{x} 0, {3000 - x} 3000" for x in range(0, 3000, 2)]
    assert "as no streets do" in imported.refusal(*LOCAL, roads=listing(*lines))


@pytest.mark.parametrize(("heading", "length_m"), [("Length (km)", 2000), ("length_ft", 0.6096), ("LEN", 2)])
def test_lengths_in_other_units(imported, heading, length_m):
    imported(roads=f"From Node,To Node,{heading}\na,b,2")
    assert imported.table("roads")["length_m"].tolist() == [length_m]


def test_a_centreline_file_with_rivers_and_one_way_traps(imported):
    found = imported(
        roads="CENTRELINE_ID,LINEAR_NAME_ID,LINEAR_NAME_FULL,TYPE,FEATURE_CODE_DESC,TRAFDIR,x1,y1,x2,y2\n"
        "1,11,King Trail,Trail,Major Arterial,TW,0,0,100,0\n"
        "2,12,Bay St,Street,Local,FT,100,0,100,100\n"
        "3,13,Don,,River,NV,100,100,0,0"
    )
    rows = imported.table("roads")[["name", "oneway", "benefit", "length_m"]].to_numpy().tolist()
    assert rows == [["King Trail", False, 1, 100], ["Bay St", True, 0.2, 100]]
    assert found["left_out"] == [{"place": "row 4", "reason": "not a road for cars", "detail": "River"}]
    assert "no unit both reach and leave: 1 (2)" in " ".join(found["notes"])


@pytest.mark.parametrize("count", ['"10,000"', "10.000", "10000"])
def test_traffic_counts_with_grouped_thousands(imported, count):
    imported(roads=f"from,to,length_m,AADT\na,b,1,{count}\nb,c,1,500")
    assert imported.table("roads")["benefit"].tolist() == [1, 0.05]


IN_A_ROW = [f"{100 * n} 0, {100 * n + 100} 0" for n in range(5)]


def test_streets_that_are_not_there_are_left_out(imported):
    status = ["Built", "Proposed", "Vacated", "Built", ""]
    classes = ["Local", "Local", "Local", "Future Arterial", "Local"]
    roads = listing(*IN_A_ROW, id=list("ABCDE"), LifecycleStatus=status, RoadClass=classes)
    found = imported(*LOCAL, roads=roads)
    assert [row["detail"] for row in found["left_out"]] == ["Proposed", "Vacated", "Future Arterial"]
    assert imported.table("roads").index.tolist() == ["A", "E"]
    assert imported(*LOCAL, "--column", "stage=", roads=roads)["kept"] == 5
    assert imported(*LOCAL, roads=listing(*IN_A_ROW, BIKE_LANE_STATUS="Proposed"))["kept"] == 5


def test_only_a_yes_or_a_structure_makes_a_tunnel(imported):
    found = imported(*LOCAL, roads=listing(*IN_A_ROW, TUNNEL=["Y", "Unknown", "At grade", "underpass", "No"]))
    assert imported.table("roads")["level"].tolist() == [-1, 0, 0, -1, 0]
    assert "taken for no tunnel: 1 (row 3: 'Unknown')" in " ".join(found["notes"])


def test_a_rank_of_streets_is_no_height(imported):
    found = imported(*LOCAL, roads=listing("0 0, 200 0", "100 -100, 100 100", STREET_LEVEL=[1, 3]))
    assert imported.table("roads")["level"].tolist() == [0] * 4
    assert "in one piece" in " ".join(found["notes"])


def test_the_classes_taken_for_main_roads_are_named(imported):
    classes = ["A Road", "Highway", "Major Road", "Minor Road", "Major Shoreline"]
    found = imported(*LOCAL, roads=listing(*IN_A_ROW, function=classes))
    assert imported.table("roads")["benefit"].tolist() == [1, 1, 1, 0.2]
    assert "Main roads: A Road, Highway, Major Road." in " ".join(found["notes"])
