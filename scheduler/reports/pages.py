"""Renders the HTML templates. Every value is escaped, and a page needs no other file."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from scheduler.reports import wording
from scheduler.site.names import compass

_TEMPLATES = Environment(
    loader=PackageLoader("scheduler.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(
    compass=compass,
    counted=wording.counted,
    distance=wording.distance,
    duration=wording.duration,
    percent=wording.percent,
)


def write_page(template: str, path: Path, **values: object) -> None:
    path.write_text(_TEMPLATES.get_template(template).render(values), encoding="utf-8")
