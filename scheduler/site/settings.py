"""What `site.toml` may say, and the defaults."""

import logging
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import available_timezones

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator
from pyproj import CRS
from pyproj.exceptions import CRSError

from brb.errors import InputError, did_you_mean
from brb.files import read_text
from scheduler.site.projection import LOCAL

SETTINGS_LIMIT_MB = 1

Positive = Annotated[float, Field(gt=0)]
FieldOfView = Annotated[float, Field(gt=0, lt=180)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _as_names(given: Any) -> Any:
    return [str(name) for name in (given if isinstance(given, list | tuple) else [given])]


def _as_attacks(given: Any) -> Any:
    """Accept 600, [300, 600], [[300, 2], [600, 1]] or [{attack_s = 300, weight = 2}]."""

    def as_attack(kind: Any) -> Any:
        if isinstance(kind, list | tuple) and len(kind) == 2:
            return {"attack_s": kind[0], "weight": kind[1]}
        return kind if isinstance(kind, dict | Attack) else {"attack_s": kind}

    return [as_attack(kind) for kind in (given if isinstance(given, list | tuple) else [given])]


class PatrolSettings(_Section):
    units: Annotated[int, Field(ge=0, le=200)] = 1
    speed_mps: Positive = 8
    max_gap_laps: Positive = 6
    depot: Annotated[tuple[str, ...], BeforeValidator(_as_names)] = ()
    """Junctions, dealt to the units in turn. With none, a central junction is chosen."""
    u_turns: bool | None = None
    """Whether a unit may turn round away from dead ends. Unset, only on a site with no geometry."""


class Attack(_Section):
    attack_s: Positive
    weight: Positive = 1


class IntruderSettings(_Section):
    attack_s: Annotated[
        tuple[Attack, ...], BeforeValidator(_as_attacks), Field(min_length=1, max_length=12)
    ] = (Attack(attack_s=1200),)


class CameraSettings(_Section):
    notice_s: Positive = 20
    dwell_s: Positive = 10
    max_views: Annotated[int, Field(ge=1, le=12)] = 4
    # The rest is what to assume for a blank cell in cameras.csv.
    kind: Literal["fixed", "ptz"] = "ptz"
    range_m: Annotated[float, Field(gt=0, le=5000)] = 200
    height_m: Annotated[float, Field(ge=0)] = 8
    width_px: Positive = 1920
    fov_deg: FieldOfView = 60
    min_fov_deg: FieldOfView = 4
    slew_dps: Positive = 60


class Settings(_Section):
    format: Literal[1] = 1
    name: str = ""
    credit: str = ""
    """Where the map comes from, and its licence. Reports show it."""
    notes: tuple[str, ...] = ()
    """Shown among a report's assumptions."""
    crs: str = "EPSG:4326"
    timezone: str = "UTC"
    rules: str = "camera_quality.yaml"
    conditions: dict[str, float | str] = {}
    """Inputs for rule attributes that geometry does not give, such as light or weather."""
    patrol: PatrolSettings = PatrolSettings()
    intruder: IntruderSettings = IntruderSettings()
    cameras: CameraSettings = CameraSettings()

    @field_validator("crs")
    @classmethod
    def _known_crs(cls, name: str) -> str:
        if name.casefold() == LOCAL:
            return LOCAL
        try:
            CRS.from_user_input(name)
        except CRSError:
            raise ValueError(f'{name!r} is not a coordinate system. Write "EPSG:4326" or "local".') from None
        return name

    @field_validator("timezone")
    @classmethod
    def _known_timezone(cls, name: str) -> str:
        if name not in (known := available_timezones()):
            raise ValueError(f"{name!r} is not a time zone. {did_you_mean(name, sorted(known))}")
        return name


def parse_settings(given: dict[str, Any], file: Path | None = None) -> Settings:
    """Validate settings, whether from a file or from options."""
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        keys = list(dict.fromkeys(key for key in first["loc"] if isinstance(key, str)))
        if first["type"] == "extra_forbidden":
            problem, remedy = "there is no such setting", did_you_mean(".".join(keys), _setting_names())
        elif first["type"] == "value_error":
            problem, remedy = first["msg"].removeprefix("Value error, "), ""
        else:
            problem = f"{first['input']!r} is not allowed"
            remedy = first["msg"].replace("Input should", "It should")
        raise InputError(problem, remedy, file=file, place=f"setting {'.'.join(keys)!r}") from None


def _setting_names() -> list[str]:
    return [
        name
        for key, value in Settings()
        for name in (
            [key, *(f"{key}.{inner}" for inner, _ in value)] if isinstance(value, _Section) else [key]
        )
    ]


def read_settings(path: Path) -> Settings:
    if path.is_file() and not path.stat().st_size:
        logging.getLogger("brb").warning("%s is empty, so every setting has its default.", path)
        return Settings()
    try:
        return parse_settings(tomllib.loads(read_text(path, SETTINGS_LIMIT_MB)), path)
    except tomllib.TOMLDecodeError as error:
        remedy = 'Write each setting as name = value, with text in "quotes".'
        raise InputError(f"this is not valid TOML: {error}", remedy, file=path) from None
