"""Things about a table's columns that could make an explanation mislead."""

from collections.abc import Sequence

import numpy as np

from ..data.column import FEWEST_ROWS
from ..data.dataset import Dataset
from ..data.screening import likely_code
from ..data.table import Table
from ..support.arrays import cross_counts
from ..support.notes import Note

_SAMPLE = 2000  # A copy is plain on few rows.
_ALIKE = 0.99  # Allows for a few edited cells.
_MADE_OF = 0.5  # A cluster with so much more of a code than the other rows owes itself to it.
_MOST_CODES = 5  # More than a few are real values.


def code_notes(table: Table) -> list[Note]:
    """A note for each number that looks like a code for a missing value."""
    by_code: dict[float, list[str]] = {}
    for column in table.columns:
        if (code := likely_code(column, table[column])) is not None:
            by_code.setdefault(code, []).append(column.name)
    return [Note("likely_code", {"code": code, "columns": by_code[code]}) for code in list(by_code)[:_MOST_CODES]]


def coded_cluster_notes(data: Dataset, notes: Sequence[Note]) -> list[Note]:
    """A note for each cluster that is made of one of the likely codes in ``notes``."""
    labels, columns, found = data.labels, {column.name: column for column in data.table.columns}, {}
    for facts in (note.facts for note in notes if note.kind == "likely_code"):
        for name in facts["columns"]:
            counts = np.bincount(
                labels.codes[data.table[columns[name]] == facts["code"]], minlength=len(labels.classes)
            )
            inside = counts / np.maximum(labels.counts, 1)
            outside = (counts.sum() - counts) / np.maximum(len(data) - labels.counts, 1)
            for at in np.flatnonzero((inside - outside > _MADE_OF) & (counts >= FEWEST_ROWS)):
                found[at] = Note("made_of_code", {"code": facts["code"], "cluster": labels.classes[at]})
    return [found[at] for at in sorted(found)]


def copy_notes(data: Dataset) -> list[Note]:
    """A note for each column whose values are the labels under other names."""
    sample = data.sample(_SAMPLE, np.random.default_rng(0))
    codes, width, notes = sample.labels.codes, len(data.labels.classes), []
    for column in data.table.columns:
        distinct, levels = np.unique(sample.table[column].astype(float), return_inverse=True)
        if column.term is not None or len(distinct) > 2 * width or len(distinct) > len(sample) / 2:
            continue
        crossed = cross_counts(levels, codes, len(distinct), width)
        if min(crossed.max(axis=0).sum(), crossed.max(axis=1).sum()) >= _ALIKE * len(sample):
            notes.append(Note("copies_labels", {"column": column.name}))
    return notes


def skipped_notes(count: int, lacking: str = "label") -> list[Note]:
    """A note on the rows that took no part, if there are any."""
    return [Note("skipped_rows", {"lacking": lacking, "count": count})] if count else []
