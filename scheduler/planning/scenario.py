"""A change to a site, for asking "what if". The site's files are never touched."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from brb.errors import InputError, did_you_mean
from scheduler.site.cameras import build_camera
from scheduler.site.documents import Section, read_toml, validated
from scheduler.site.model import Camera, Roads, Site
from scheduler.site.rules import find_rules
from scheduler.site.settings import SETTINGS_LIMIT_MB, Attacks, FieldOfView, Names, Positive, Units
from scheduler.site.spots import parse_spot


def _as_text(given: Any) -> Any:
    return ", ".join(map(str, given)) if isinstance(given, list | tuple) else str(given)


Text = Annotated[str, BeforeValidator(_as_text)]


class MovedCamera(Section):
    id: Text
    at: Text
    """LAT,LON, or X,Y on a local site."""


class NewCamera(Section):
    """What is left out is assumed, as for a blank cell in cameras.csv."""

    at: Text
    id: Text = ""
    kind: Literal["fixed", "ptz"] | None = None
    heading_deg: Annotated[float, Field(ge=-360, le=360)] | None = None
    tilt_deg: Annotated[float, Field(ge=-90, le=90)] | None = None
    fov_deg: FieldOfView | None = None
    min_fov_deg: FieldOfView | None = None
    width_px: Positive | None = None
    height_m: Annotated[float, Field(ge=0, le=1000)] | None = None
    range_m: Annotated[float, Field(gt=0, le=5000)] | None = None


class Scenario(Section):
    cameras_off: Names = ()
    """Ids, or else names. So is the next, where a street's name closes all of it."""
    roads_closed: Names = ()
    units: Units | None = None
    attack_s: Attacks | None = None
    rules: str | None = None
    cameras_added: tuple[NewCamera, ...] = ()
    cameras_moved: tuple[MovedCamera, ...] = ()

    def joined(self, other: "Scenario") -> "Scenario":
        """Both changes. Where both give one setting, `other` wins."""
        settings = {key: value for key, value in other if value is not None and value != ()}
        lists = ("cameras_off", "roads_closed", "cameras_added", "cameras_moved")
        return self.model_copy(
            update=settings | {key: getattr(self, key) + getattr(other, key) for key in lists}
        )

    def apply(self, site: Site) -> Site:
        """The changed site. Its roads keep their positions, and what is not changed is the same object."""
        patrol, intruder = site.settings.patrol, site.settings.intruder
        changed = {
            "patrol": patrol if self.units is None else patrol.model_copy(update={"units": self.units}),
            "intruder": intruder.model_copy(update={"attack_s": self.attack_s or intruder.attack_s}),
            "rules": self.rules or site.settings.rules,
        }
        roads = site.roads
        closed = [road for name in self.roads_closed for road in _find(name, roads.ids, roads.names, "road")]
        return replace(
            site,
            settings=site.settings.model_copy(update=changed),
            roads=_with_closures(roads, sorted(set(closed))) if closed else roads,
            cameras=self._cameras(site),
        )

    def _cameras(self, site: Site) -> tuple[Camera, ...]:
        cameras = list(site.cameras)
        for new in self.cameras_added:
            taken = {camera.id for camera in cameras}
            if new.id in taken:
                raise InputError(f"there is already a camera {new.id!r}", "Give the new one another id.")
            camera_id = new.id or next(name for number in count(1) if (name := f"new-{number}") not in taken)
            given = new.model_dump(exclude={"at", "id", "kind"}, exclude_none=True)
            spot_m = parse_spot(new.at, site, "the new camera's position")
            cameras.append(build_camera(camera_id, spot_m, site.settings.cameras, given, kind=new.kind or ""))
        ids, names = [camera.id for camera in cameras], [camera.name for camera in cameras]
        for moved in self.cameras_moved:
            x_m, y_m = parse_spot(moved.at, site, f"camera {moved.id}'s new position")
            for position in _find(moved.id, ids, names, "camera"):
                # Presets point at things seen from the old spot.
                cameras[position] = replace(cameras[position], x_m=x_m, y_m=y_m, presets={})
        for name in self.cameras_off:
            for position in _find(name, ids, names, "camera"):
                cameras[position] = replace(cameras[position], online=False)
        return tuple(cameras)

    def sentences(self) -> Iterator[str]:
        if len(self.cameras_off) > 1:
            yield f"cameras {', '.join(self.cameras_off)} are off"
        elif self.cameras_off:
            yield f"camera {self.cameras_off[0]} is off"
        if len(self.cameras_added) > 1:
            yield f"{len(self.cameras_added)} cameras are added"
        elif self.cameras_added:
            yield f"a camera is added at {self.cameras_added[0].at}"
        yield from (f"camera {moved.id} moves to {moved.at}" for moved in self.cameras_moved)
        yield from (f"{name} is closed" for name in self.roads_closed)
        if self.units is not None:
            yield f"there {'is 1 unit' if self.units == 1 else f'are {self.units} units'}"
        if self.attack_s:
            yield f"an attack takes {' or '.join(f'{attack.attack_s:g}' for attack in self.attack_s)} s"
        if self.rules:
            yield f"the rules are {Path(self.rules).name}"


def read_scenario(path: Path) -> Scenario:
    """A scenario file, in TOML. A rule file that it names is looked for beside it."""
    scenario = validated(Scenario, read_toml(path, SETTINGS_LIMIT_MB), path)
    rules = scenario.rules and str(find_rules(scenario.rules, path.parent).resolve())
    return scenario.model_copy(update={"rules": rules})


def _find(wanted: str, ids: Sequence[str], names: Sequence[str], kind: str) -> list[int]:
    if wanted in ids:
        return [ids.index(wanted)]
    key = wanted.strip().casefold()
    wholes = [label.rpartition(".")[0] for label in ids]  # importing splits a long road into ID.1, ID.2…
    for labels in (ids, names, wholes) if key else ():
        if found := [position for position, label in enumerate(labels) if label.casefold() == key]:
            return found
    raise InputError(f"the site has no {kind} {wanted!r}", did_you_mean(wanted, [*ids, *filter(None, names)]))


def _with_closures(roads: Roads, closed: list[int]) -> Roads:
    """Cut roads loose onto junctions of their own: no unit reaches them, yet they keep their risk."""
    start, end, oneway = roads.start.copy(), roads.end.copy(), roads.oneway.copy()
    start[closed] = len(roads.junctions) + 2 * np.arange(len(closed))
    end[closed] = start[closed] + 1
    oneway[closed] = True  # or a long closed road could pass for the largest piece of the network
    barriers = (f"closed {roads.ids[road]} {side}" for road in closed for side in ("from", "to"))
    is_moot = np.isin(roads.banned_turns[:, [0, 2]], closed).any(axis=1)
    return replace(
        roads,
        junctions=(*roads.junctions, *barriers),
        start=start,
        end=end,
        oneway=oneway,
        banned_turns=roads.banned_turns[~is_moot],
    )
