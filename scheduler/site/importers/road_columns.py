"""Reads what a city's list says about each road, other than where it runs."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from brb.arrays import Bools, Floats, Ints, Objects
from brb.spelling import column_key
from brb.tables import Table
from scheduler.site.importers import labels, osm_tags, words
from scheduler.site.importers.findings import listed
from scheduler.site.importers.intake import Intake

_MPS_BY_FIELD = {"speed_mps": 1, "speed_kph": 1 / 3.6, "speed_mph": 0.44704}
_LARGEST = 1e12
_COUNT = re.compile(r"\d+|[1-9]\d{0,2}([.,]\d{3})+")


def read_attributes(intake: Intake) -> pd.DataFrame:
    """A row for each of the file's. `direction` is 1 as drawn, -1 against it, and 0 both ways."""
    _leave_out_unbuilt(intake)
    known = {"direction": _direction(intake), "speed_mps": _speed_mps(intake), "level": _level(intake)}
    known |= _worth(intake)
    return pd.DataFrame(
        {"id": labels.read_ids(intake), "name": labels.read_names(intake, guess=False)} | known
    )


def _leave_out_unbuilt(intake: Intake) -> None:
    """A city's centrelines often include the streets that it only plans, or has given up."""
    for key in intake.chosen.get("stage", intake.named("stage", best_only=False) + intake.named("class")):
        texts, codes = intake.distinct(key)
        if (is_unbuilt := np.array([words.is_unbuilt(text) for text in texts])[codes]).any():
            intake.found.columns["stage"] = intake.heading(key)
            intake.leave_out(is_unbuilt, "it is only planned, or is gone", intake.table.text(key).item)


def _numbers(intake: Intake, field: str, low: float, high: float = _LARGEST) -> Floats | None:
    """A field's numbers, if it has a column. Those out of range are noted, and blank."""

    def read(table: Table, key: str) -> Floats:
        if field == "value" and key != field and intake.share(key, _COUNT.fullmatch) > 0.9:
            cells = table.cells[[key]].replace(r"[.,](?=\d{3}\b)", "", regex=True)
            table = replace(table, cells=cells)  # traffic is counted in whole vehicles
        return table.numbers(key, lenient=True)

    if not (key := intake.column(field, lambda key: bool(np.isfinite(read(intake.sample, key)).any()))):
        return None
    values = read(intake.table, key)
    is_usable = (values >= low) & (values <= high)
    intake.note_unusable(key, is_usable, "left blank")
    return np.where(is_usable, values, np.nan)


def lengths_m(intake: Intake) -> Floats | None:
    if (lengths := _numbers(intake, "length_m", 1e-9)) is None:
        return None
    heading = intake.found.columns["length_m"]
    intake.note_no_unit(column_key(heading))
    return lengths * words.unit_m(heading)


def _direction(intake: Intake) -> Ints:
    def has_directions(key: str) -> bool:
        examples = intake.examples(key)
        known = sum(direction is not None for direction in words.directions(examples))
        # Under "Direction", N may be north and 1 anything.
        is_plain = "way" in key or "sens" in key or bool({"ft", "tf"} & set(map(str.casefold, examples)))
        return known > (0 if is_plain else 0.95 * len(examples)) and (is_plain or len(set(examples)) > 1)

    if not (key := intake.column("oneway", has_directions)):
        intake.found.notes.append(
            "No one-way column was found (--column oneway=HEADING): all roads are two-way."
        )
        return np.zeros(len(intake.table), dtype=np.int64)
    texts, codes = intake.distinct(key)
    meanings = words.directions(texts)
    ways = {1: "one-way as drawn", -1: "one-way against the line", 0: "two-way"}
    written = {
        way: [text or "blank" for text, meaning in zip(texts, meanings, strict=True) if meaning == number]
        for number, way in ways.items()
    }
    told = "; ".join(f"{listed(its)} = {way}" for way, its in written.items() if its)
    intake.found.notes.append(f"In {intake.heading(key)!r}: {told}.")
    direction = np.array(meanings, dtype=np.float64)[codes]
    intake.note_unusable(key, ~np.isnan(direction), "taken for two-way")
    return np.nan_to_num(direction).astype(np.int64)


def _speed_mps(intake: Intake) -> Floats:
    for field in sorted(_MPS_BY_FIELD, key=lambda field: field not in intake.chosen):
        if key := intake.column(field, lambda key: bool(intake.examples(key))):
            texts, codes = intake.distinct(key)
            speed_mps = (intake.table.numbers(key, lenient=True) * _MPS_BY_FIELD[field]).round(2)
            with_unit = np.array([osm_tags.speed_mps(text[:20]) for text in texts], dtype=np.float64)[codes]
            speed_mps = np.where(np.isnan(speed_mps), with_unit, speed_mps)
            return np.where((speed_mps > 0) & (speed_mps < 100), speed_mps, np.nan)
    for key in [key for key in intake.free_columns() if "speed" in key][:1]:
        heading = intake.heading(key)
        intake.found.notes.append(
            f'{heading!r} names no unit. To use it: --column speed_kph="{heading}", or speed_mph.'
        )
    return np.full(len(intake.table), np.nan)


def _level(intake: Intake) -> Ints:
    def marked(field: str) -> Bools:
        if not (key := intake.column(field)):
            return np.zeros(len(intake.table), dtype=bool)
        texts, codes = intake.distinct(key)
        meanings = np.array([words.is_structure(text) for text in texts], dtype=np.float64)[codes]
        intake.note_unusable(key, ~np.isnan(meanings), f"taken for no {field}")
        return np.asarray(meanings == 1)

    def is_height(key: str) -> bool:
        """A "Street Level" of 1 to 5 ranks the streets. Of heights, most are the ground's."""
        return key == "level" or (np.nan_to_num(intake.sample.numbers(key, lenient=True)) == 0).mean() >= 0.5

    if intake.named("level", is_height) and (level := _numbers(intake, "level", -99, 99)) is not None:
        return np.nan_to_num(level).round().astype(np.int64)
    return np.where(marked("tunnel"), -1, marked("bridge"))


def _worth(intake: Intake) -> dict[str, Floats]:
    """The file's own benefit, or else a value for each metre."""
    classes = _classes(intake)
    if not intake.chosen.get("value") and (benefit := _numbers(intake, "benefit", 0)) is not None:
        return {"benefit": np.nan_to_num(benefit / np.nanmax(benefit, initial=1), nan=1)}
    if (value := _numbers(intake, "value", 0)) is not None and (value > 0).any():
        intake.found.notes.append(
            f"A road's benefit is its length times its {intake.found.columns['value']!r}."
        )
        if blanks := np.count_nonzero(np.isnan(value) & intake.is_kept):
            intake.found.notes.append(f"Rows that have none, and get the median: {blanks:,}.")
        known = value[value > 0]  # a count of 0 is a road that was not counted, not one of no worth
        return {"value_per_m": np.nan_to_num(np.maximum(value, known.min()), nan=np.median(known))}
    if classes is not None:
        main = pd.unique(intake.table.text(column_key(intake.found.columns["class"]))[classes == "main"])
        intake.found.notes.append(f"{osm_tags.VALUE_NOTE} Main roads: {listed(main.tolist()) or 'none'}.")
        return {"value_per_m": np.where(classes == "main", osm_tags.MAIN_ROAD_VALUE, 1.0)}
    intake.found.notes.append("A road's benefit is its length. --column value=HEADING weighs it by traffic.")
    return {"value_per_m": np.ones(len(intake.table))}


def _classes(intake: Intake) -> Objects | None:
    """Each row's class of road. Paths, railways and rivers are left out."""

    def has_classes(key: str) -> bool:
        """A street's suffix is no class: many a Trail is a motorway."""
        return intake.share(key, lambda text: words.road_class(text) in ("main", "side")) > 0.2

    if not (key := intake.column("class", has_classes)):
        return None
    texts, codes = intake.distinct(key)
    classes: Objects = np.array([words.road_class(text) for text in texts], dtype=object)[codes]
    intake.leave_out(classes == "no road", "not a road for cars", lambda row: texts[codes[row]])
    return classes
