"""The room drives a loopback ONVIF camera through the real client."""

from contextlib import closing

from tests.live.serving import until
from tests.live.town import Desk, ok
from tests.onvif.dome import PASSWORD, Dome
from tests.onvif.wiring import points_at, wired_site

VIEW = {"pan_deg": 20, "tilt_deg": -10, "fov_deg": 30}


def test_nothing_moves_until_an_admin_says_so_and_no_answer_holds_the_password(tmp_path):
    with closing(Dome()) as dome, Desk(wired_site(tmp_path, {"c1": dome}).folder) as desk:
        at_first = dome.view
        ok(desk.operator.post("cameras/c1/take", json={"view": VIEW}))
        link = until(lambda: (link := ok(desk.viewer.get("cameras"))["links"]["c1"])["view"] and link)
        assert (link["live"], dome.view) == (False, at_first)
        ok(desk.admin.post("cameras/c1/mode", json={"live": True, "why": "Calibrated"}))
        until(lambda: points_at(dome, VIEW.values()))
        assert desk.log("camera.live")[0]["why"] == "Calibrated"
        for path in ("cameras", "state", "map", "audit.csv"):
            assert PASSWORD not in desk.admin.get(path).text
