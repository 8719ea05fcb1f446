"""Things about a table's columns that could make an explanation mislead."""

import numpy as np

from ..data.labels import Labels
from ..data.sampling import stratified_sample
from ..data.screening import likely_code
from ..data.table import Table
from ..models.wording import number_words
from ..support.arrays import cross_counts
from ..support.errors import listed

_SAMPLE = 2000
_ALIKE = 0.99


def code_notes(table: Table) -> list[str]:
    """A sentence for each number that looks like a code for a gap."""
    by_code: dict[float, list[str]] = {}
    for column in table.columns:
        if (code := likely_code(column, table[column])) is not None:
            by_code.setdefault(code, []).append(column.name)
    return [
        f"{number_words(code)} lies far from the other values of {listed(names, most=3)}. "
        f"If it means a missing value, say so with --missing={number_words(code)} (missing)."
        for code, names in list(by_code.items())[:5]
    ]


def copy_notes(table: Table, labels: Labels) -> list[str]:
    """A sentence for each column whose values are the labels under other names."""
    rows, _ = stratified_sample(labels.codes, _SAMPLE, np.random.default_rng(0))
    codes, width, notes = labels.codes[rows], len(labels.classes), []
    for column in table.columns:
        distinct, levels = np.unique(table[column][rows].astype(float), return_inverse=True)
        if len(distinct) > 2 * width or len(distinct) > len(rows) / 2:
            continue
        crossed = cross_counts(levels, codes, len(distinct), width)
        if min(crossed.max(axis=0).sum(), crossed.max(axis=1).sum()) >= _ALIKE * len(rows):
            notes.append(
                f"The column {column.name!r} copies the labels, so rules on it explain nothing else. "
                "To see what the other columns say, leave it out with --exclude (exclude)."
            )
    return notes
