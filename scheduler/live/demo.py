"""Made-up traffic and counts, fed to a room by the same calls as real ones."""

import shutil
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from brb.errors import InputError
from scheduler.detectors.counts.readings import Readings
from scheduler.live.chores import Chore
from scheduler.live.room import Room
from scheduler.live.sensors import Reading
from scheduler.live.targets import read_frame
from scheduler.site.demo import DEMO_FOLDER
from scheduler.site.folder import load_site
from scheduler.site.model import Roads, Site
from scheduler.site.rules import find_rules

SOURCE = "(simulation)"

_KINDS = (("walker", 1.5, 3), ("cyclist", 5.0, 2), ("car", 9.0, 1))  # name, metres a second, priority
_TARGETS_PER_CAMERA = 0.45
_FRAME_S = 0.2
_CROWD_AFTER_S = 20
_CROWD_TIMES_USUAL = (1.6, 2.2, 2.8)
_PAST_READINGS = 24


def throwaway_copy(folder: Path | None, scratch: Path) -> Site:
    """A copy of a site, or of the demo's, with neither its records nor its links to real cameras."""
    site = load_site(folder or DEMO_FOLDER)
    rules = find_rules(site.settings.rules, site.folder)  # it may lie elsewhere, and publishing writes to it
    for path in (*site.folder.iterdir(), rules):
        if path == rules or (path.is_file() and not path.name.startswith(("room.", "onvif"))):
            shutil.copyfile(path, scratch / path.name)
    settings = site.settings.model_copy(update={"name": f"{site.name} (demo)", "rules": rules.name})
    return replace(site, folder=scratch, settings=settings)


class Traffic:
    """Travellers who take a random turn at each junction, and favour the busier roads."""

    def __init__(self, roads: Roads, count: int, rng: np.random.Generator) -> None:
        self._roads, self._rng = roads, rng
        self._appeal = np.where(roads.has_line & (roads.level >= 0), roads.benefit + 0.01, 0)
        if not self._appeal.any():
            raise InputError("the site has no roads with a geometry", "Traffic cannot be simulated on it.")
        self._kinds = [_KINDS[number % len(_KINDS)] for number in range(count)]
        self._speeds_mps = np.array([speed_mps for _, speed_mps, _ in self._kinds])
        self._road = rng.choice(len(roads), count, p=self._appeal / self._appeal.sum())
        self._forward = np.ones(count, dtype=bool)
        self._done_m = rng.uniform(0, roads.length_m[self._road])

    def advance(self, seconds: float) -> list[dict[str, object]]:
        roads = self._roads
        self._done_m += self._speeds_mps * seconds
        for traveller in np.flatnonzero(self._done_m > roads.length_m[self._road]).tolist():
            self._turn(traveller)
        share = np.minimum(self._done_m / roads.length_m[self._road], 1)
        points = shapely.line_interpolate_point(
            roads.lines[self._road], np.where(self._forward, share, 1 - share), normalized=True
        )
        rows = zip(self._kinds, shapely.get_coordinates(points).tolist(), strict=True)
        return [
            {"id": f"{kind} {number}", "x_m": x_m, "y_m": y_m, "priority": priority}
            for number, ((kind, _, priority), (x_m, y_m)) in enumerate(rows, start=1)
        ]

    def _turn(self, traveller: int) -> None:
        roads, road = self._roads, self._road[traveller]
        junction = roads.end[road] if self._forward[traveller] else roads.start[road]
        appeal = self._appeal * ((roads.start == junction) | (roads.end == junction))
        appeal[road] *= 1e-6  # back only at a dead end
        self._done_m[traveller] -= roads.length_m[road]
        self._road[traveller] = road = self._rng.choice(len(roads), p=appeal / appeal.sum())
        self._forward[traveller] = roads.start[road] == junction


def crowd_readings(room: Room, rng: np.random.Generator) -> list[Reading]:
    """The last hours' counts: usual ones, but for a crowd that has just built up at the first sensor."""
    if (detector := room.sensors.detector) is None:
        return []
    step_s = min(float(detector.arrays["step_s"].max()), 1800)
    times_s = np.repeat(time.time() - step_s * np.arange(_PAST_READINGS)[::-1], len(detector.sensors))
    sensors = np.tile(detector.sensors, _PAST_READINGS)
    blank = Readings.of(pd.to_datetime(times_s, unit="s", utc=True), sensors, np.zeros(len(times_s)))
    usual = detector.monitor().score(blank)
    values = rng.normal(usual["expected"], (usual["high"] - usual["low"]) / 8).clip(0)
    crowded = np.flatnonzero(sensors == sensors[0])[-len(_CROWD_TIMES_USUAL) :]
    values[crowded] = (usual["high"].to_numpy()[crowded] + 5) * _CROWD_TIMES_USUAL
    return list(map(Reading, sensors.tolist(), times_s.tolist(), values.round().tolist()))


def simulate(room: Room, running: ExitStack) -> None:
    """Feed a room until `running` is closed."""
    rng = np.random.default_rng()
    traffic = Traffic(
        room.site.roads, max(round(_TARGETS_PER_CAMERA * len(room.site.cameras)), len(_KINDS)), rng
    )
    moved_s, crowd_due_s = time.monotonic(), time.monotonic() + _CROWD_AFTER_S

    def step() -> None:
        nonlocal moved_s, crowd_due_s
        seconds, moved_s = time.monotonic() - moved_s, time.monotonic()
        room.director.see(read_frame(room.locator, SOURCE, time.time(), traffic.advance(min(seconds, 1))))
        if moved_s > crowd_due_s:
            crowd_due_s = np.inf
            if readings := crowd_readings(room, rng):
                room.sensors.post(SOURCE, readings)

    running.enter_context(Chore("The simulation", step, _FRAME_S))
