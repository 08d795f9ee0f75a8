import numpy as np

from scheduler.patrol.results import Route
from scheduler.reports.sheets import legs
from scheduler.site.names import Names
from tests.sites import make_site, street


def hook(tmp_path):
    """High Street runs east; two nameless roads go on north, then a tunnel west and a road far away."""
    return make_site(
        tmp_path,
        [
            street("h1", (0, 0), (100, 0), name="High Street"),
            street("h2", (100, 0), (200, 0), name="High Street"),
            street("n1", (200, 0), (200, 50)),
            street("n2", (200, 50), (200, 120)),
            street("t", (200, 120), (120, 120), level=-1),
            street("far", (5000, 0), (5100, 0)),
        ],
    ).roads


def test_roads_without_a_name_are_told_by_their_neighbours(tmp_path):
    roads = hook(tmp_path)
    names = Names(roads)
    assert names.streets()[1:] == [
        "High Street",
        "road off High Street (n1)",
        "road near High Street (n2)",
        "tunnel near High Street (t)",
        "road far",
    ]
    assert names.junction(roads.junctions.index("200_50")) == "junction 200_50, off High Street"


def test_a_sheet_gives_each_turn_and_joins_what_needs_none(tmp_path):
    roads = hook(tmp_path)
    enter_s = np.array([0.0, 10, 20, 30, 40, 80])
    route = Route(1, 0, np.array([0, 1, 2, 3, 4, 4]), np.arange(6) < 5, enter_s, enter_s + 10)
    found = [(leg.turn, leg.street, leg.length_m, leg.wait_s) for leg in legs(roads, Names(roads), route)]
    assert found == [
        ("Head east", "High Street", 200, 0),
        ("Turn left", "unnamed road", 120, 0),
        ("Turn left", "unnamed tunnel", 80, 0),
        ("Turn round", "unnamed tunnel", 80, 30),
    ]
