"""One file on its way into a site: which column is which, and which rows are still in."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from brb.arrays import Bools, Objects
from brb.errors import InputError
from brb.spelling import BLANKS, column_key
from scheduler.site.importers import vocabulary, words
from scheduler.site.importers.findings import Findings, listed
from scheduler.site.importers.formats.source import Source
from scheduler.site.importers.options import ColumnChoice, Options

Fits = Callable[[str], bool]
"""Whether the cells of a column could hold a field."""

_SAMPLE_ROWS = 400


class Intake:
    def __init__(
        self, kind: str, source: Source, options: Options, choices: Sequence[ColumnChoice] = ()
    ) -> None:
        self.kind, self.source, self.table, self.options = kind, source, source.table, options
        if not len(self.table):
            raise InputError(
                f"the file has no {kind}", "Check that it is the right file.", file=self.table.path
            )
        self.found = Findings(
            kind,
            self.table.path,
            f"{source.row_word}s",
            len(self.table),
            notes=[*filter(None, [source.note])],
        )
        self.is_kept: Bools = np.ones(len(self.table), dtype=bool)
        spread = np.unique(np.linspace(0, len(self.table) - 1, _SAMPLE_ROWS).astype(np.int64))
        self.sample = replace(self.table, cells=self.table.cells.iloc[spread])
        self.chosen: dict[str, list[str]] = {}
        """The columns that the user named, by field."""
        for kinds, field, heading in choices:
            if kind in kinds and (not heading or heading in self.table):
                self.chosen.setdefault(field, []).extend(filter(None, [column_key(heading)]))
        self._used = {key for keys in self.chosen.values() for key in keys}

    def heading(self, key: str) -> str:
        return self.table.headings[key]

    def headings(self) -> str:
        return listed([repr(heading) for heading in self.table.headings.values()], 30)

    def free_columns(self) -> list[str]:
        return [key for key in self.table.headings if key not in self._used]

    def named(self, field: str, fits: Fits = bool, *, best_only: bool = True) -> list[str]:
        """The columns that the user gave for a field, or else those whose heading and cells suit it best."""
        if field in self.chosen:
            return self.chosen[field]
        ranks = {key: vocabulary.fit(self.heading(key), self.kind, field) for key in self.free_columns()}
        fitting = {key: rank for key, rank in ranks.items() if rank and fits(key)}
        return [key for key, rank in fitting.items() if not best_only or rank == max(fitting.values())]

    def column(self, field: str, fits: Fits = bool, otherwise: Fits | None = None) -> str | None:
        """Take the column for a field: by its heading, or else the first whose cells pass `otherwise`."""
        keys = self.named(field, fits)
        if not keys and otherwise and field not in self.chosen:
            keys = list(filter(otherwise, self.free_columns()))
        return self.use(field, keys[0]) if keys else None

    def only(self, field: str, keys: Sequence[str]) -> str | None:
        """The one column that a field can be in. Several that differ are a question for the user."""
        if any((self.sample.text(key) != self.sample.text(keys[0])).any() for key in keys[1:]):
            raise InputError(
                f"{field} could be in {' or '.join(repr(self.heading(key)) for key in keys[:8])}",
                f'Say which, as in --column {field}="{self.heading(keys[0])}".',
                file=self.table.path,
            )
        return keys[0] if keys else None

    def use(self, field: str, key: str) -> str:
        self._used.add(key)
        self.found.columns[field] = ", ".join(
            filter(None, [self.found.columns.get(field), self.heading(key)])
        )
        return key

    def examples(self, key: str) -> list[str]:
        """Some of a column's cells that are not blank."""
        return [text for text in self.sample.text(key) if text.casefold() not in BLANKS]

    def share(self, key: str, test: Callable[[str], object]) -> float:
        """The share of a column's examples that pass a test."""
        examples = self.examples(key)
        return sum(bool(test(text)) for text in examples) / max(len(examples), 1)

    def distinct(self, key: str) -> tuple[list[str], Objects]:
        """A column's different texts, N/A and the like being blank, and which of them each row has."""
        codes, texts = pd.factorize(self.table.text(key))
        return ["" if text.casefold() in BLANKS else text for text in texts], codes

    def place(self, position: int) -> str:
        return f"{self.source.row_word} {self.table.cells.index[position]}"

    def leave_out(self, is_out: Bools, reason: str, detail: Callable[[int], str] | None = None) -> None:
        """List rows, each once, with a detail or else their first cells."""
        positions = np.flatnonzero(is_out & self.is_kept)
        first_cells = self.table.cells.iloc[positions, :3].to_numpy()
        for position, cells in zip(positions.tolist(), first_cells, strict=True):
            shown = ", ".join(cell.strip()[:60] for cell in cells if cell.strip() and "://" not in cell)
            self.found.leave_out(self.place(position), reason, detail(position) if detail else shown)
        self.is_kept &= ~is_out
        self.found.kept = int(self.is_kept.sum())
        if not self.found.kept:
            place, first_reason, shown = self.found.left_out[0]
            raise InputError(
                f"none of its {self.found.unit} can be imported: {first_reason} ({shown})",
                "Check the file, or name its columns with --column FIELD=HEADING.",
                file=self.table.path,
                place=place,
            )

    def note_unusable(self, key: str, is_usable: Bools, outcome: str) -> None:
        """Say which cells are filled in but could not be used, in rows that are kept."""
        texts, codes = self.distinct(key)
        is_filled = np.array([bool(text) for text in texts])[codes]
        if (rows := np.flatnonzero(is_filled & ~is_usable & self.is_kept)).size:
            shown = listed([f"{self.place(row)}: {texts[codes[row]][:30]!r}" for row in rows[:5]], 4)
            self.found.notes.append(
                f"Unusable cells in {self.heading(key)!r}, {outcome}: {rows.size:,} ({shown})."
            )

    def note_no_unit(self, key: str) -> None:
        """Say so if neither a column's heading nor its cells rule out feet."""
        if not any(map(words.names_a_length, [self.heading(key), *self.examples(key)])):
            self.found.notes.append(f"{self.heading(key)!r} names no unit, and was read as metres.")
