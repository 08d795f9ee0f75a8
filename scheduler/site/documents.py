"""Reads TOML files into pydantic models, and words their faults for users."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from brb.errors import InputError, did_you_mean
from brb.files import read_text

Model = TypeVar("Model", bound=BaseModel)


class Section(BaseModel):
    """A table of settings, in which a misspelt name is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def read_toml(path: Path, limit_mb: int) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, limit_mb))
    except InputError:
        raise
    except ValueError as error:  # bad syntax, or a number too long to convert
        remedy = 'Write each setting as name = value, with text in "quotes".'
        raise InputError(f"this is not valid TOML: {error}", remedy, file=path) from None
    except RecursionError:
        raise InputError("the values are nested too deeply", "Flatten them.", file=path) from None


def validated(model: type[Model], given: dict[str, Any], file: Path | None = None) -> Model:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(dict.fromkeys(key for key in first["loc"] if isinstance(key, str)))
        if first["type"] == "extra_forbidden":
            problem, remedy = "there is no such setting", did_you_mean(name, _setting_names(model))
        elif first["type"] == "missing":
            problem, remedy = "this is missing", "Add it."
        elif first["type"] == "value_error":
            problem, remedy = first["msg"].removeprefix("Value error, "), ""
        else:
            problem = f"{first['input']!r} is not allowed"
            remedy = first["msg"].replace("Input should", "It should")
        raise InputError(problem, remedy, file=file, place=f"setting {name!r}") from None


def _setting_names(annotation: Any) -> list[str]:
    """The dotted names of every setting in a model, or in the models that a type holds."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [
            name
            for key, field in annotation.model_fields.items()
            for name in (key, *(f"{key}.{inner}" for inner in _setting_names(field.annotation)))
        ]
    return [name for held in get_args(annotation) for name in _setting_names(held)]
