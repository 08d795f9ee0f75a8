"""What planning patrols gives back."""

from dataclasses import dataclass

from brb.arrays import Bools, Floats, Ints, freeze_arrays

MEASURES = ("J", "catch_blind", "catch_watching")


@dataclass(frozen=True, eq=False)
class Route:
    """One unit's shift, one entry for each road driven. Times count from the start of the shift."""

    unit: int
    """Counted from 1."""
    depot: int
    """The junction where the route starts and ends."""
    road: Ints
    forward: Bools
    """Driven from the road's `start` to its `end`."""
    enter_s: Floats
    leave_s: Floats

    def __post_init__(self) -> None:
        freeze_arrays(self)


@dataclass(frozen=True, eq=False)
class RoadMeasures:
    """How a policy fares against the intruder, one entry a road. A road never visited catches 0."""

    J: Floats
    catch_blind: Floats
    catch_watching: Floats
    max_gap_s: Floats
    """NaN where the road is never visited."""

    def __post_init__(self) -> None:
        freeze_arrays(self)


@dataclass(frozen=True, eq=False)
class AttackCurves:
    """Weighted means of the three measures against the attack time."""

    attacks_s: Floats
    by_method: dict[str, dict[str, Floats]]
    """For each method, `J`, `catch_blind` and `catch_watching` at each attack time."""
