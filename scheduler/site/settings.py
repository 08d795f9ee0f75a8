"""What `site.toml` may say, and the defaults."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import BeforeValidator, Field, field_validator

from brb.errors import did_you_mean
from scheduler.site.documents import Section, read_toml, validated
from scheduler.site.projection import known_crs

SETTINGS_LIMIT_MB = 1
CAMERA_LIMITS = {
    "heading_deg": (-360, 360),
    "tilt_deg": (-90, 90),
    "fov_deg": (0.1, 179),
    "min_fov_deg": (0.1, 179),
    "pan_min_deg": (-360, 360),
    "pan_max_deg": (-360, 360),
    "slew_dps": (0.1, 10_000),
    "width_px": (16, 100_000),
    "height_m": (0, 1000),
    "range_m": (1, 5000),
}

Positive = Annotated[float, Field(gt=0)]
FieldOfView = Annotated[float, Field(gt=0, lt=180)]


def _within(column: str) -> Any:
    low, high = CAMERA_LIMITS[column]
    return Field(ge=low, le=high)


def _as_names(given: Any) -> Any:
    return [str(name) for name in (given if isinstance(given, list | tuple) else [given])]


def _as_attacks(given: Any) -> Any:
    """Accept 600, [300, 600], [[300, 2], [600, 1]] or [{attack_s = 300, weight = 2}]."""

    def as_attack(kind: Any) -> Any:
        if isinstance(kind, list | tuple) and len(kind) == 2:
            return {"attack_s": kind[0], "weight": kind[1]}
        return kind if isinstance(kind, dict | Attack) else {"attack_s": kind}

    return [as_attack(kind) for kind in (given if isinstance(given, list | tuple) else [given])]


Names = Annotated[tuple[str, ...], BeforeValidator(_as_names)]
Units = Annotated[int, Field(ge=0, le=200)]


class PatrolSettings(Section):
    units: Units = 1
    speed_mps: Positive = 8
    max_gap_laps: Positive = 6
    depot: Names = ()
    """Junctions, dealt to the units in turn. With none, a central junction is chosen."""
    u_turns: bool | None = None
    """Whether a unit may turn round away from dead ends. Unset, only on a site with no geometry."""


class Attack(Section):
    attack_s: Positive
    weight: Positive = 1


Attacks = Annotated[tuple[Attack, ...], BeforeValidator(_as_attacks), Field(min_length=1, max_length=12)]


class IntruderSettings(Section):
    attack_s: Attacks = (Attack(attack_s=1200),)


class CameraSettings(Section):
    notice_s: Positive = 20
    dwell_s: Positive = 10
    max_views: Annotated[int, Field(ge=1, le=12)] = 4
    # The rest is what to assume for a blank cell in cameras.csv.
    kind: Literal["fixed", "ptz"] = "ptz"
    range_m: Annotated[float, _within("range_m")] = 200
    height_m: Annotated[float, _within("height_m")] = 8
    width_px: Annotated[float, _within("width_px")] = 1920
    fov_deg: Annotated[float, _within("fov_deg")] = 60
    min_fov_deg: Annotated[float, _within("min_fov_deg")] = 4
    slew_dps: Annotated[float, _within("slew_dps")] = 60


class TrackingSettings(Section):
    frame_m: Annotated[float, Field(gt=0, le=1000)] = 10
    """How much ground a following camera shows across."""
    min_dwell_s: Annotated[float, Field(ge=0)] = 3
    """How long a camera stays on a target that it has reached, unless it loses sight of it."""
    look_ahead_s: Annotated[float, Field(ge=1, le=60)] = 8
    """A picture this far ahead counts 1/e as much as one now."""


class Settings(Section):
    format: Literal[1] = 1
    name: str = ""
    credit: str = ""
    """Where the map comes from, and its licence. Reports show it."""
    notes: tuple[str, ...] = ()
    """Shown among a report's assumptions."""
    crs: str = "EPSG:4326"
    timezone: str = "UTC"
    rules: str = "camera_quality.yaml"
    conditions: dict[str, float | str] = Field(default_factory=dict)
    """Inputs for rule attributes that geometry does not give, such as light or weather."""
    patrol: PatrolSettings = PatrolSettings()
    intruder: IntruderSettings = IntruderSettings()
    cameras: CameraSettings = CameraSettings()
    tracking: TrackingSettings = TrackingSettings()

    @field_validator("crs")
    @classmethod
    def _known_crs(cls, name: str) -> str:
        return known_crs(name)

    @field_validator("timezone")
    @classmethod
    def _known_timezone(cls, name: str) -> str:
        with suppress(LookupError, OSError, ValueError):  # listing every zone is slow
            if name == "UTC" or "/" in name:
                return ZoneInfo(name).key
        if name not in (known := available_timezones()):
            raise ValueError(f"{name!r} is not a time zone. {did_you_mean(name, sorted(known))}")
        return name


def parse_settings(given: dict[str, Any], file: Path | None = None) -> Settings:
    """Validate settings, whether from a file or from options."""
    return validated(Settings, given, file)


def read_settings(path: Path) -> Settings:
    if path.is_file() and not path.stat().st_size:
        logging.getLogger("brb").warning("%s is empty, so every setting has its default.", path)
        return Settings()
    return parse_settings(read_toml(path, SETTINGS_LIMIT_MB), path)
