"""The bundled bases hold the numbers that docs/camera-rules.md derives."""

import math

import numpy as np
import pytest

import brb
from scheduler.data import make_camera_samples
from tests.brb.reference import camera_base

DETAIL_LEFT = {
    "daylight": 1,
    "dusk": 0.85,
    "street lit": 0.6,
    "dark": 0.25,
    "clear": 1,
    "rain": 0.8,
    "snow": 0.6,
    "fog": 0.3,
    "good": 1,
    "fair": 0.6,
    "poor": 0.25,
}


def assert_split_around(base, rule, utility):
    """Belief lies on the two grades around a utility, to the nearest 0.05."""
    ascending = sorted(base.output.utilities)
    for belief, own in zip(rule.beliefs, base.output.utilities, strict=True):
        assert belief == pytest.approx(np.interp(utility, ascending, np.equal(ascending, own)), abs=0.0251)


@pytest.mark.parametrize(("name", "count"), [("camera_quality", 20), ("camera_conditions", 60)])
def test_beliefs_follow_from_pixel_density(name, count):
    base = camera_base(name)
    assert len(base.rules) == count
    assert brb.check(base) == []
    for rule in base.rules:
        distance_m, angle_deg = (base.attributes[i].positions[rule.conditions[i]] for i in range(2))
        density = 1663 / distance_m * (1 + math.cos(math.radians(angle_deg))) / 2
        density *= DETAIL_LEFT[base.conditions_of(rule).get("visibility", "good")]
        score = np.interp(math.log(density), np.log([12.5, 25, 62.5, 125, 250]), [0, 0.4, 0.7, 0.85, 1])
        assert_split_around(base, rule, score)
        assert distance_m < 180 or base.beliefs_of(rule) == {"bad": 1}


def test_visibility_multiplies_the_losses():
    source = camera_base("camera_conditions").attributes[2].source
    for rule in source.rules:
        left = math.prod(DETAIL_LEFT[term] for term in source.conditions_of(rule).values())
        share = np.interp(math.log(left), np.log([0.25, 0.6, 1]), [0.25, 0.6, 1])
        assert_split_around(source, rule, share)


def test_clear_daylight_changes_nothing():
    rows = np.random.default_rng(0).uniform(0, [200, 90], (50, 2))
    given = {"distance": rows[:, 0], "angle": rows[:, 1], "light": "daylight", "weather": "clear"}
    assert camera_base("camera_conditions").score(given) == pytest.approx(camera_base().score(rows))


def test_the_shipped_samples_come_from_the_optical_model():
    samples = np.loadtxt(make_camera_samples.PATH, delimiter=",", skiprows=1)
    assert samples == pytest.approx(make_camera_samples.simulate(), abs=0.00051)
    assert len(samples) == 480
