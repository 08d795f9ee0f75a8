"""Brings a new import into a table without losing what was corrected by hand.

The site keeps each table as it was last imported. Whatever differs from that copy is a correction.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from scheduler.site.importers.findings import listed


class Versions(NamedTuple):
    """One of a site's tables. Text is blank where it is missing, and a number is NaN."""

    current: pd.DataFrame
    imported: pd.DataFrame


class Changes(NamedTuple):
    added: int
    updated: int
    corrections: int
    removed: list[str]
    """Gone from the source, and so from the site."""
    orphaned: list[str]
    """Gone from the source, but kept for the work that was done on them."""
    still_deleted: int

    def notes(self) -> list[str]:
        counts = {
            "New": self.added,
            "Updated": self.updated,
            "Rows whose corrections were kept": self.corrections,
            "Deleted by hand earlier, and not brought back": self.still_deleted,
        }
        lists = {
            "Removed, as the file no longer has them (--add keeps them)": self.removed,
            "No longer in the file, but kept as they were edited or are in use": self.orphaned,
        }
        notes = [
            " ".join(f"{what}: {count:,}." for what, count in counts.items() if count),
            *(f"{what}: {len(ids):,} ({listed(ids)})." for what, ids in lists.items() if ids),
        ]
        return list(filter(None, notes)) or ["Nothing changed."]


def merge(
    before: Versions,
    new: pd.DataFrame,
    key: Sequence[str] = ("id",),
    *,
    add: bool = False,
    in_use: Collection[str] = (),
) -> tuple[Versions, Changes]:
    """Merge cell by cell. Rows that `new` lacks go, unless `add` is set or their key is `in_use`."""
    if not len(before.current.columns):
        return Versions(new, new), Changes(len(new), 0, 0, [], [], 0)
    template = pd.concat([frame.head(0) for frame in (new, *before) if len(frame.columns)])
    current, imported, fresh = (_keyed(frame, template, key) for frame in (*before, new))
    as_imported = rows_at(imported, current.index)
    is_corrected = ~_same(current, as_imported)
    in_source, was_imported = current.index.isin(fresh.index), current.index.isin(imported.index)
    merged = current.where(is_corrected | ~in_source[:, None], rows_at(fresh, current.index))

    is_gone = was_imported & ~in_source & (not add)
    is_orphan = is_gone & (is_corrected.any(axis=1) | current[key[0]].isin(in_use)).to_numpy()
    is_removed = is_gone & ~is_orphan
    is_absent = ~fresh.index.isin(current.index)
    is_added = is_absent & ~fresh.index.isin(imported.index)
    remembered = imported[~imported.index.isin(fresh.index) & ~imported.index.isin(current.index[is_removed])]
    after = Versions(
        pd.concat([merged[~is_removed], fresh[is_added]], ignore_index=True),
        pd.concat([fresh, remembered], ignore_index=True),
    )
    return after, Changes(
        added=int(is_added.sum()),
        updated=int((~_same(merged, current)).any(axis=1).sum()),
        corrections=int(is_corrected.any(axis=1).sum()),
        removed=current[key[0]][is_removed].tolist(),
        orphaned=current[key[0]][is_orphan].tolist(),
        still_deleted=int((is_absent & ~is_added).sum()),
    )


def stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One table of several, blank in the columns that only some of them have."""
    whole = pd.concat(frames, ignore_index=True)
    return rows_at(whole, whole.index)


def _keyed(frame: pd.DataFrame, template: pd.DataFrame, key: Sequence[str]) -> pd.DataFrame:
    """The frame with every column, indexed by its key. Repeats of a key are told apart by their order."""
    is_number = template.dtypes == np.float64
    blanks = {column: np.nan if is_number[column] else "" for column in template if column not in frame}
    whole = frame.assign(**blanks)[template.columns]
    digest = pd.util.hash_pandas_object(whole[list(key)], index=False)
    return whole.set_axis(digest.to_numpy() + digest.groupby(digest).cumcount().to_numpy(dtype=np.uint64))


def rows_at(frame: pd.DataFrame, index: pd.Index) -> pd.DataFrame:
    """Blank where the frame has no such row."""
    return frame.reindex(index).fillna({column: "" for column in frame if frame[column].dtype != np.float64})


def _same(left: pd.DataFrame, right: pd.DataFrame) -> pd.DataFrame:
    return (left == right) | (left.isna() & right.isna())
