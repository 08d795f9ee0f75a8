"""Loads and saves rule bases, in the format that a file's suffix names."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from brb.document import read_document, to_dict
from brb.errors import InputError
from brb.files import read_text, staged_file
from brb.model import RuleBase
from brb.problems import Reading, raise_errors
from brb.yaml_reading import read_yaml
from brb.yaml_writing import write_yaml

RULE_FILE_LIMIT_MB = 5
YAML_SUFFIXES = (".yaml", ".yml")
SHEET_SUFFIXES = (".csv", ".xlsx")


def load(path: str | PathLike[str]) -> RuleBase:
    """Read a rule file: YAML, CSV or a workbook. Raises `InputError` with every error in it."""
    return _base_of(read_file(Path(path)), path)


def from_yaml(text: str) -> RuleBase:
    return _base_of(read_yaml(text), None)


def to_yaml(base: RuleBase) -> str:
    """The text of a rule file, with the comments that the base came with."""
    return write_yaml(to_dict(base), base.comments)


def read_file(path: Path) -> Reading:
    if path.suffix.casefold() in SHEET_SUFFIXES:
        from brb.sheet_reading import read_sheets

        return read_sheets(path, RULE_FILE_LIMIT_MB)
    text = read_text(path, RULE_FILE_LIMIT_MB)
    try:
        return read_yaml(text)
    except InputError as error:
        raise InputError(error.problem, error.remedy, file=path, place=error.place) from None


def _base_of(reading: Reading, path: str | PathLike[str] | None) -> RuleBase:
    base, problems = read_document(reading.document)
    raise_errors([*reading.problems, *(problem.located(reading.locate) for problem in problems)], path)
    return replace(base, comments=reading.comments)


def check_suffix(path: Path) -> None:
    """Refuse a path that a base cannot be saved to."""
    if path.suffix.casefold() not in (*YAML_SUFFIXES, *SHEET_SUFFIXES):
        raise InputError(
            "the name does not say which format to write", "End it in .yaml, .csv or .xlsx.", file=path
        )


def save(base: RuleBase, path: Path) -> None:
    check_suffix(path)
    with staged_file(path) as scratch:
        if path.suffix.casefold() in YAML_SUFFIXES:
            scratch.write_text(to_yaml(base), encoding="utf-8")
        else:
            from brb.sheet_writing import write_sheets

            write_sheets(base, scratch)
