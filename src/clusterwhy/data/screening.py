"""Spotting columns that can explain nothing, and numbers that are probably codes for a gap."""

import re

import numpy as np

from ..support.arrays import Values
from .column import Column
from .table import missing_mask

MAX_CATEGORIES = 10_000
IDENTIFIER = "an identifier"

_IDENTIFIER_WORDS = {"id", "uuid", "guid", "identifier", "rowid", "userid", "customerid", "ssn"}
_NUMBERING_WORDS = {"number", "no", "nr", "num", "code", "key", "index", "idx", "row", "ref", "phone", "#"}
_PROSE_WORDS = {"comment", "comments", "note", "notes", "remark", "remarks", "review", "feedback", "text"}


def reason_to_leave_out(column: Column, values: Values, *, named: bool) -> str | None:
    """Why a column should take no part, or None. The numbers of an array are never taken for identifiers."""
    is_missing = missing_mask(values[:1000])
    if is_missing.all() and missing_mask(values).all():
        return "empty"
    if (values[:1000] == values[0]).all() and (values == values[0]).all():
        return "constant"
    if column.kind == "category":
        return _text_reason(column, values[~missing_mask(values)])
    if named and column.kind == "number" and column.whole and _numbers_the_rows(column, values[~missing_mask(values)]):
        return IDENTIFIER
    return None


def likely_code(column: Column, values: Values) -> float | None:
    """The smallest or largest value, if it is a spike far outside the other values."""
    if column.kind != "number" or values.dtype == object:
        return None
    some = values[:: max(1, len(values) // 20_000)]
    distinct, counts = np.unique(some[np.isfinite(some)], return_counts=True)
    if len(distinct) < 6:
        return None
    for inward, tally in ((distinct, counts), (distinct[::-1], counts[::-1])):
        code, rest = inward[0], inward[1:]
        if code == 0 or tally[0] < max(3, 0.002 * counts.sum()):
            continue
        distance, spacing = abs(rest[0] - code), np.median(np.abs(np.diff(rest[:10])))
        crosses_zero = code < 0 <= rest.min()
        if distance > 10 * spacing and (crosses_zero or distance > abs(rest[-1] - rest[0]) / 2):
            return float(code)
    return None


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|#", name)] or [""]


def _is_called_identifier(name: str) -> bool:
    words = _words(name)
    return bool({words[0], words[-1]} & _IDENTIFIER_WORDS) or name.startswith(("__index_level_", "Unnamed: 0"))


def _text_reason(column: Column, codes: Values) -> str | None:
    n_values = len(column.categories)
    examples = column.categories[:: max(1, n_values // 200)]
    is_prose = np.mean([len(text.split()) >= 4 or len(text) > 60 for text in examples]) > 0.5
    seen_once = np.count_nonzero(np.bincount(codes.astype(np.intp)) == 1)
    if is_prose and n_values > 3 and (seen_once >= 0.3 * n_values or _words(column.name)[-1] in _PROSE_WORDS):
        return "free text"
    almost_unique = n_values == len(codes) >= 8 or n_values > max(20, len(codes) / 2)
    if almost_unique or (_is_called_identifier(column.name) and n_values > max(20, len(codes) / 20)):
        return IDENTIFIER
    return f"more than {MAX_CATEGORIES:,} different values" if n_values > MAX_CATEGORIES else None


def _numbers_the_rows(column: Column, values: Values) -> bool:
    """Whether whole numbers name rows. Being almost unique is not enough: so is a balance."""
    if len(values) < 5 or not np.isfinite(values.astype(float)).all():
        return False
    is_hinted = _words(column.name)[-1] in _NUMBERING_WORDS
    if not is_hinted and not _is_called_identifier(column.name) and len(np.unique(values[:2000])) < len(values[:2000]):
        return False
    distinct = np.unique(values)
    unique, span = len(distinct) == len(values), float(distinct[-1] - distinct[0]) + 1
    if _is_called_identifier(column.name):
        return unique or len(distinct) > 20
    if is_hinted:
        same_length = distinct[0] >= 1000 and len(str(int(distinct[0]))) == len(str(int(distinct[-1])))
        if (unique and same_length) or (len(distinct) > 20 and np.mean(np.diff(values) == 1) > 0.8):
            return True
    counts_up = span == len(values) >= 10 and (distinct[0] in (0, 1) or distinct[0] % 1000 in (0, 1))
    # So many measurements in so narrow a range would repeat a value: this many pairs are expected to collide.
    collisions = len(values) ** 2 / (2 * span)
    return unique and (counts_up or (len(values) >= 500 and collisions > 30))
