"""What OpenStreetMap's tags mean for a patrol car and a camera."""

import re
from collections.abc import Mapping
from typing import NamedTuple

Tags = Mapping[str, str]

MAIN_ROAD_VALUE = 5
"""What a metre of main road is worth, in metres of side street."""
VALUE_NOTE = f"A road's benefit is its length, times {MAIN_ROAD_VALUE} if it is a main road."

_MAIN_ROADS = ("motorway", "trunk", "primary", "secondary", "tertiary")
_SIDE_STREETS = ("unclassified", "residential", "living_street", "road", "service")
_YARDS = ("parking_aisle", "driveway", "drive-through")
_ACCESS_KEYS = ("motorcar", "motor_vehicle", "vehicle", "access")  # the most specific decides
_SOLID_BARRIERS = ("bollard", "block", "jersey_barrier", "cycle_barrier", "planter", "bus_trap", "debris")
_MPS_BY_UNIT = {"": 1 / 3.6, "km/h": 1 / 3.6, "kmh": 1 / 3.6, "kph": 1 / 3.6, "mph": 0.44704}


class Street(NamedTuple):
    name: str
    direction: int
    """1 if driven only as drawn, -1 if only against it, and 0 both ways."""
    speed_mps: float | None
    level: int
    value_per_m: float


def _is_road_class(highway: str) -> bool:
    return highway.casefold().removesuffix("_link") in _MAIN_ROADS + _SIDE_STREETS


def why_not_driven(tags: Tags) -> str:
    """Why a `highway` is no road for a patrol car. Blank if it is one."""
    highway = tags["highway"]
    if not _is_road_class(highway):
        return "not a road for cars"
    if tags.get("area") == "yes":
        return "an area, not a line"
    if tags.get("service") in _YARDS:
        return "a driveway or parking aisle"
    if _is_closed(tags, "yes"):
        return "private, or closed to cars"
    if tags.get("oneway") == "reversible":
        return "its direction changes during the day"
    return ""


def _is_closed(tags: Tags, usual_access: str) -> bool:
    access = next((tags[key] for key in _ACCESS_KEYS if key in tags), usual_access)
    return access in ("no", "private") and tags.get("emergency") not in ("yes", "designated")


def stops_cars(tags: Tags) -> bool:
    """Whether a `barrier` on a road is solid. Gates and rising bollards open."""
    return tags["barrier"] in _SOLID_BARRIERS and tags.get("bollard") != "rising" and _is_closed(tags, "no")


def street(tags: Tags) -> Street:
    is_oneway_by_nature = tags.get("junction") in ("roundabout", "circular") or tags["highway"] == "motorway"
    directions = {"yes": 1, "true": 1, "1": 1, "-1": -1, "reverse": -1, "no": 0, "false": 0, "0": 0}
    return Street(
        name=tags.get("name") or tags.get("ref", ""),
        direction=directions.get(_for_cars(tags, "oneway"), int(is_oneway_by_nature)),
        speed_mps=speed_mps(tags.get("maxspeed", "")),
        level=level(tags),
        value_per_m=MAIN_ROAD_VALUE if tags["highway"].removesuffix("_link") in _MAIN_ROADS else 1,
    )


def speed_mps(maxspeed: str) -> float | None:
    """A limit such as "50" or "30 mph". Of several, the first."""
    found = re.match(r"(\d+(?:\.\d+)?) ?(km/h|kmh|kph|mph|)", maxspeed.casefold())
    return (round(float(found[1]) * _MPS_BY_UNIT[found[2]], 2) or None) if found else None


def level(tags: Tags) -> int:
    """`layer` alone only orders crossing ways: a road under a bridge is still in the open."""
    if tags.get("tunnel", "no") != "no" or tags.get("covered") == "yes":
        return min(_layer(tags), -1)
    return max(_layer(tags), 1) if tags.get("bridge", "no") != "no" else 0


def _layer(tags: Tags) -> int:
    return int(tags["layer"]) if re.fullmatch(r"[+-]?[0-9]", tags.get("layer", "")) else 0


def why_no_obstacle(tags: Tags) -> str:
    """Why a `building` does not block a camera's view. Blank if it does."""
    if tags["building"] in ("no", "roof", "carport"):
        return "it has no walls"
    is_below = _layer(tags) < 0 and not ("height" in tags or "building:levels" in tags)
    return "it is underground" if tags.get("location") == "underground" or is_below else ""


def turn_rule(tags: Tags) -> str:
    """The restriction that binds a patrol car at all hours, such as "no_left_turn", or blank."""
    if {"motorcar", "motor_vehicle"} & set(re.split(r"\s*;\s*", tags.get("except", ""))):
        return ""
    rule = _for_cars(tags, "restriction")
    return rule if rule.startswith(("no_", "only_")) and not rule.endswith("_on_red") else ""


def _for_cars(tags: Tags, key: str) -> str:
    return tags.get(f"{key}:motorcar") or tags.get(f"{key}:motor_vehicle") or tags.get(key, "")
