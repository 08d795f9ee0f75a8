import pytest

from tests.sites import grid_blocks, grid_streets, write_site


@pytest.fixture
def town(tmp_path):
    """A small town with one-way streets, a banned turn, a road out of reach and overlapping cameras."""
    streets = grid_streets(4, seed=2)
    for row in streets:
        row["oneway"] = row["name"] == "Street 1"
    island = {
        "id": "island",
        "from": "i1",
        "to": "i2",
        "geometry": "LINESTRING (300 0, 300 90)",
        "benefit": 0.5,
    }
    spots = [(0, 0), (80, 80), (160, 80), (80, 160), (240, 240)]
    cameras = [{"id": f"c{number}", "x": x + 2, "y": y + 3} for number, (x, y) in enumerate(spots)]
    turns = [{"from_road": "Avenue0-1", "via": "80_80", "to_road": "Street1-1"}]
    settings = "[patrol]\nunits = 2\nspeed_mps = 4\n[intruder]\nattack_s = 120"
    return write_site(tmp_path / "town", [*streets, island], cameras, settings, grid_blocks(4), turns=turns)
