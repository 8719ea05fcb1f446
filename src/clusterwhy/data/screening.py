"""Spotting columns that can explain nothing, and numbers that are probably codes for a missing value."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from ..support.arrays import Values, thin
from ..support.notes import Note
from .column import Column
from .headings import name_words
from .personal import MOST_GROUPS, is_called_personal, is_personal_number, is_personal_text
from .table import missing_mask

MAX_CATEGORIES = 10_000
IDENTIFIER, FREE_TEXT = "an identifier", "free text"

_IDENTIFIER_WORDS = {"id", "uuid", "guid", "identifier", "rowid", "userid", "customerid", "ssn"}
_NUMBERING_WORDS = {"number", "no", "nr", "num", "code", "key", "index", "idx", "row", "ref", "phone", "#"}
_PROSE_WORDS = {"comment", "comments", "note", "notes", "remark", "remarks", "review", "feedback", "text"}

# The limits below were found by trial. Loosening one leaves out more real measurements, or remarks on more real values.
_PROBE_ROWS = 2000  # The first rows usually spare a pass over all.
_PROSE_LENGTH, _PROSE_WORD_COUNT, _PROSE_SHARE_SEEN_ONCE, _PROSE_EXAMPLES = 60, 4, 0.3, 200
_FEWEST_NUMBERS, _FEWEST_TEXTS, _FEWEST_COUNTED = 5, 8, 10  # Fewer rows are often all different by chance.
_ROWS_TO_COLLIDE, _MISSED_COLLISIONS = 500, 30
_SHARE_IN_SEQUENCE = 0.8
# A code is a spike of some rows, and ten usual steps away from the nearest of at least five other values.
_SPIKE_ROWS, _SPIKE_SHARE, _SPIKE_STEPS, _SPIKE_VALUES, _SPIKE_SAMPLE = 3, 0.002, 10, 6, 20_000


def reason_to_leave_out(column: Column, values: Values, *, named: bool) -> str | None:
    """Why a column should take no part, or None. The numbers of an array are never taken for identifiers."""
    if missing_mask(values[:_PROBE_ROWS]).all() and missing_mask(values).all():
        return "empty"
    if (values[:_PROBE_ROWS] == values[0]).all() and (values == values[0]).all():
        return "constant"
    if column.n_steps:
        return IDENTIFIER if _orders_identities(column, values[~missing_mask(values)]) else None
    if column.kind == "category":
        return _text_reason(column, values[~missing_mask(values)])
    is_count = column.kind == "number" and column.whole and not column.clock and not column.unit
    if named and is_count and _numbers_the_rows(column, values[~missing_mask(values)]):
        return IDENTIFIER
    return None


def likely_code(column: Column, values: Values) -> float | None:
    """The smallest or largest value, if it looks like a code and is a spike far outside the other values."""
    if column.kind != "number" or column.clock or values.dtype == object:
        return None
    some = values[thin(len(values), _SPIKE_SAMPLE)]
    distinct, counts = np.unique(some[np.isfinite(some)], return_counts=True)
    if len(distinct) < _SPIKE_VALUES:
        return None
    for inward, tally in ((distinct, counts), (distinct[::-1], counts[::-1])):
        code, rest = inward[0], inward[1:]
        if not _looks_like_code(code) or tally[0] < max(_SPIKE_ROWS, _SPIKE_SHARE * counts.sum()):
            continue
        distance, spacing = abs(rest[0] - code), np.median(np.abs(np.diff(rest[:_SPIKE_STEPS])))
        crosses_zero = code < 0 <= rest.min()
        if distance > _SPIKE_STEPS * spacing and (crosses_zero or distance > abs(rest[-1] - rest[0]) / 2):
            return float(code)
    return None


def repetition_notes(column: Column, values: Values) -> list[Note]:
    """A note if an identifier has several rows for each value, since the clusters are then not of what it names.

    A counter that starts again in each batch repeats too, but names nothing.
    """
    present = values[~missing_mask(values)]
    names_things = column.kind == "category" or is_called_personal(column.name) or _is_called_identifier(column.name)
    if not names_things and _counts_rows(present):
        return []
    rows_each = len(present) / len(np.unique(present))
    return [Note("repeated_identifier", {"column": column.name, "rows": round(rows_each)})] if rows_each >= 2 else []


def _looks_like_code(number: float) -> bool:
    """Nines as in 999 and 98, other repeated digits, a round negative number, or the end of a machine's type."""
    digits = f"{abs(number):.15g}".replace(".", "")
    if re.fullmatch(r"9+[0-9]?0*|([1-8])\1{2,}|66|77|88", digits) and (digits[:2] != "90" or number < 0):
        return True
    is_limit = any(abs(number) in (2**bits - 1, 2**bits) for bits in (7, 8, 15, 16, 31, 32)) or abs(number) >= 1e20
    return is_limit or (number < 0 and len(digits.rstrip("0")) == 1)


def _is_called_identifier(name: str) -> bool:
    words = name_words(name)
    return bool({words[0], words[-1]} & _IDENTIFIER_WORDS) or name.startswith(("__index_level_", "Unnamed: 0"))


def reason_for_varied(text: pl.Series) -> str:
    """Why a column of very many different texts takes no part, from its first cells."""
    return FREE_TEXT if _is_prose(text.head(_PROSE_EXAMPLES).to_list()) else "an identifier or free text"


def _is_prose(examples: Sequence[str]) -> bool:
    return (
        sum(len(text.split()) >= _PROSE_WORD_COUNT or len(text) > _PROSE_LENGTH for text in examples)
        > len(examples) / 2
    )


def _orders_identities(column: Column, codes: Values) -> bool:
    """A file may call any column ordered. But a true scale's steps may be long, and in a small table all different."""
    n_values = len(np.unique(codes))
    return is_personal_text(column.name, column.categories, n_values) or n_values > max(MOST_GROUPS, len(codes) / 2)


def _counts_rows(values: Values) -> bool:
    return bool(np.count_nonzero(np.diff(values) == 1) > _SHARE_IN_SEQUENCE * (len(values) - 1))


def _text_reason(column: Column, codes: Values) -> str | None:
    n_values = len(column.categories)
    examples = column.categories[:: max(1, n_values // _PROSE_EXAMPLES)]
    seen_once = np.count_nonzero(np.bincount(codes.astype(np.intp)) == 1)
    is_open_ended = seen_once >= _PROSE_SHARE_SEEN_ONCE * n_values or name_words(column.name)[-1] in _PROSE_WORDS
    if _is_prose(examples) and n_values > 3 and is_open_ended:
        return FREE_TEXT
    almost_unique = n_values == len(codes) >= _FEWEST_TEXTS or n_values > max(MOST_GROUPS, len(codes) / 2)
    if is_personal_text(column.name, examples, n_values):
        return IDENTIFIER
    if almost_unique or (_is_called_identifier(column.name) and n_values > max(MOST_GROUPS, len(codes) / MOST_GROUPS)):
        return IDENTIFIER
    return f"more than {MAX_CATEGORIES:,} different values" if n_values > MAX_CATEGORIES else None


def _numbers_the_rows(column: Column, values: Values) -> bool:
    """Whether whole numbers name rows. Being almost unique is not enough: so is a balance."""
    if len(values) < _FEWEST_NUMBERS or not np.isfinite(values.astype(float)).all():
        return False
    is_hinted, is_called_so = name_words(column.name)[-1] in _NUMBERING_WORDS, _is_called_identifier(column.name)
    first = values[:_PROBE_ROWS]
    if is_personal_number(column.name, np.unique(values[thin(len(values), _PROBE_ROWS)])):
        return True
    if not is_hinted and not is_called_so and len(np.unique(first)) < len(first):
        return False
    distinct = np.unique(values)
    unique, span = len(distinct) == len(values), float(distinct[-1] - distinct[0]) + 1
    if is_called_so:
        return unique or len(distinct) > MOST_GROUPS
    if is_hinted:
        same_length = distinct[0] >= 1000 and len(str(int(distinct[0]))) == len(str(int(distinct[-1])))
        if (unique and same_length) or (len(distinct) > MOST_GROUPS and _counts_rows(values)):
            return True
    counts_up = span == len(values) >= _FEWEST_COUNTED and distinct[0] % 1000 in (0, 1)
    # So many measurements in so narrow a range would repeat a value: this many pairs are expected to collide.
    collisions = len(values) ** 2 / (2 * span)
    return unique and (counts_up or (len(values) >= _ROWS_TO_COLLIDE and collisions > _MISSED_COLLISIONS))
