"""Inputs that once gave a traceback or a numerical warning. fuzz.py looks for more."""

import pytest

from tests.site import fuzz

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

KML = "<kml><Placemark><LineString><coordinates>24.9,60.1 3,nan</coordinates></LineString></Placemark></kml>"
HALF_A_CHARACTER = r'[{"name": "a \ud800", "lon": 24.94, "lat": 60.17}]'


@pytest.mark.parametrize(
    ("kind", "name", "content", "message"),
    [
        ("cameras", "a.json", '[{"geometry": {"x": 1e308, "y": 1e-320}}]', "are not degrees"),
        ("cameras", "a.json", '[{"id": 1, "geometry": {"y": 1, "x": ' + "9" * 400 + "}}]", "no position"),
        ("cameras", "a.json", HALF_A_CHARACTER, "escape pair"),
        ("roads", "a.kml", KML, "no readable line"),
    ],
    ids=["overflow", "long integer", "surrogate", "nan"],
)
def test_a_list_is_refused(imported, kind, name, content, message):
    assert message in imported.refusal(**{kind: imported.file(content, name)})


def test_an_absurd_speed_is_left_blank(imported):
    imported(roads="from,to,length_m,maxspeed\na,b,5,1e308")
    assert imported.table("roads")["speed_mps"].isna().all()


def test_a_setting_too_long_to_convert(imported):
    imported.site.mkdir()
    (imported.site / "site.toml").write_text("format = " + "9" * 5000)
    assert "not valid TOML" in imported.refusal(cameras="x,y\n1,2")


@pytest.mark.parametrize("target", ["site", "import"])
def test_the_fuzzer_starts_from_files_that_are_read(target, tmp_path):
    for name, content in fuzz.SEEDS[target].items():
        (tmp_path / name).mkdir()
        fuzz.READERS[target](name, content, tmp_path / name)
        assert list((tmp_path / name).rglob("site.toml"))
