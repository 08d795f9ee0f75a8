"""The parts that requests share."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from brb.files import MEGABYTE

BODY_LIMIT = MEGABYTE // 4
BULK_LIMIT = 8 * MEGABYTE
"""For targets, readings and rule bases."""

STRICT = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

Id = Annotated[str, Field(min_length=1, max_length=200)]
Note = Annotated[str, Field(max_length=2000)]
Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]
Time = Annotated[
    AwareDatetime,
    Field(
        gt=datetime(2000, 1, 1, tzinfo=UTC), description="ISO 8601 with a UTC offset, or seconds since 1970."
    ),
]


class Body(BaseModel):
    model_config = STRICT


class Reason(Body):
    why: Note = ""


NO_REASON = Reason()


class Spot(Body):
    """Give `lat` and `lon`, or `x` and `y` as in the site's files, or the console's `x_m` and `y_m`."""

    lat: Latitude | None = None
    lon: Longitude | None = None
    x: float | None = None
    y: float | None = None
    x_m: float | None = None
    y_m: float | None = None

    @property
    def position(self) -> dict[str, Any]:
        return self.model_dump(include=set(Spot.model_fields), exclude_none=True)
