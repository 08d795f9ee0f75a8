"""Loads and saves rule bases."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from brb.document import read_document, to_dict
from brb.errors import InputError
from brb.files import read_text, staged_file
from brb.model import RuleBase
from brb.problems import raise_errors
from brb.yaml_format import format_yaml, parse_yaml

RULE_FILE_LIMIT_MB = 5


def load(path: str | PathLike[str]) -> RuleBase:
    """Read a rule file. Raises `InputError` with every error in it."""
    text = read_text(Path(path), RULE_FILE_LIMIT_MB)
    try:
        document, locate = parse_yaml(text)
    except InputError as error:
        raise InputError(error.problem, error.remedy, file=path, place=error.place) from None
    base, problems = read_document(document)
    raise_errors([problem.located(locate) for problem in problems], path)
    return replace(base, yaml_text=text)


def save(base: RuleBase, path: str | PathLike[str]) -> None:
    with staged_file(Path(path)) as scratch:
        scratch.write_text(format_yaml(to_dict(base), base.yaml_text), encoding="utf-8")
