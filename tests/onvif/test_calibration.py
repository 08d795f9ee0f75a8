import math
import random

import pytest

from brb.errors import InputError
from scheduler.live.onvif.calibration import Lens, Mark, ZoomMark, fit_calibration, still_needed
from scheduler.site.cameras import build_camera
from scheduler.site.model import View
from scheduler.site.settings import CameraSettings

CAMERA = build_camera("a", (0, 0), CameraSettings(), {})


def marks_at(*rows):
    return [
        Mark(pan=pan, tilt=tilt_deg / 45, pan_deg=pan * 180 % 360, tilt_deg=tilt_deg)
        for pan, tilt_deg in rows
    ]


def test_any_mounting_is_recovered_from_roughly_centred_landmarks():
    for seed in range(300):
        rng = random.Random(seed)
        zero_deg, scale_deg = rng.uniform(0, 360), rng.choice([180, 175, 90, 45]) * rng.choice([-1, 1])
        tilt_scale_deg, marks = rng.choice([45, -50, 90]), []
        while still_needed(marks):
            pan, tilt_deg = rng.uniform(-1, 1), rng.uniform(-35, -2)
            pan_deg = (zero_deg + pan * scale_deg + rng.uniform(-0.2, 0.2)) % 360
            marks.append(
                Mark(pan=pan, tilt=(tilt_deg + 40) / tilt_scale_deg, pan_deg=pan_deg, tilt_deg=tilt_deg)
            )
        assert len(marks) < 12
        calibration = fit_calibration(marks)
        for pan in (-0.9, 0, 0.9):
            got = calibration.pan_and_tilt(View((zero_deg + pan * scale_deg) % 360, -10, 20))
            assert abs(math.remainder((got[0] - pan) * scale_deg, 360)) < 1.5, seed
            assert got[1] == pytest.approx(30 / tilt_scale_deg, abs=1e-3)


@pytest.mark.parametrize(
    ("rows", "wanted"),
    [
        ([(0, -5), (0.5, -25)], "another direction"),
        ([(0, -5), (0.5, -6), (-0.3, -7)], "nearer"),
        ([(0, -5), (0.05, -25), (0.1, -7)], "quite another direction"),
        ([(0, -5), (1, -25), (1, -7)], "quite another direction"),  # opposite: either way round fits
    ],
)
def test_landmarks_that_settle_nothing_ask_for_another(rows, wanted):
    assert wanted in still_needed(marks_at(*rows))


def test_a_wrong_landmark_is_refused():
    wrong = Mark(pan=0.2, tilt=-0.2, pan_deg=60, tilt_deg=-9)
    with pytest.raises(InputError, match="disagree"):
        fit_calibration([*marks_at((0, -5), (0.5, -25), (-0.6, -7)), wrong])


def test_the_lens_passes_through_its_marks():
    lens = Lens(CAMERA, [ZoomMark(zoom=0.5, fov_deg=20)])
    assert [lens.zoom(fov_deg) for fov_deg in (90, 60, 20, 4, 1)] == [0, 0, 0.5, 1, 1]
    assert lens.fov_deg(lens.zoom(11)) == pytest.approx(11)
    with pytest.raises(InputError, match="widens"):
        Lens(CAMERA, [ZoomMark(zoom=0.5, fov_deg=70)])
