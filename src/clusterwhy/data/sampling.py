"""Drawing rows so that small clusters survive."""

import math
from numbers import Real
from typing import Any

import numpy as np

from ..support.arrays import Floats, Indices
from ..support.errors import check_whole
from .column import FEWEST_ROWS
from .sparse import condensed
from .table import Table

_FEWEST_OF_A_CLASS = 32  # Fewer rows give no usable bounds.
_TYPICAL_SHARE = 0.2  # A row that makes up so much of its class is what the class is like, and no copy.
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # Odd, with evenly spread bits.


def as_generator(random_state: Any) -> np.random.Generator:
    """A generator of its own, from a seed, None, or one of NumPy's generators."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    if isinstance(random_state, Real | str):
        check_whole("random_state", random_state, 0)
    return np.random.default_rng(random_state)


def _allot_rows(counts: Indices, size: int) -> Indices:
    """Rows to draw from each class: its share of ``size``, but no less than a quarter of an equal share."""
    floor = max(_FEWEST_OF_A_CLASS, size // (4 * len(counts)))
    return np.minimum(counts, np.maximum(floor, np.ceil(counts * (size / counts.sum())).astype(np.intp)))


def rows_by_class(codes: Indices, n_classes: int) -> list[Indices]:
    order = np.argsort(codes.astype(np.int16), kind="stable")  # NumPy sorts 16 bits in linear time.
    return np.split(order, np.cumsum(np.bincount(codes, minlength=n_classes))[:-1])


def order_of_appearance(codes: Indices, n_classes: int) -> Indices:
    """The classes by their first row, and those without rows last. Unlike their codes, it survives renaming."""
    first = np.full(n_classes, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return np.argsort(first, kind="stable")


def stratified_sample(codes: Indices, size: int, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """About ``size`` rows in table order, and how many rows of the table each one stands for."""
    if len(codes) <= size:
        return np.arange(len(codes)), np.ones(len(codes))
    counts = np.bincount(codes)
    drawn = _allot_rows(counts, size)
    members, order = rows_by_class(codes, len(counts)), order_of_appearance(codes, len(counts))
    rows = np.sort(np.concatenate([rng.choice(members[code], drawn[code], replace=False) for code in order]))
    return rows, (counts / np.maximum(drawn, 1))[codes[rows]]


def stratified_folds(
    codes: Indices, n_folds: int, rng: np.random.Generator, originals: Indices | None = None
) -> Indices:
    """Each row's fold. Every class is dealt evenly over the folds, and a copy goes where its original does."""
    folds = np.empty(len(codes), np.intp)
    if originals is not None:
        is_original = originals == np.arange(len(codes))
        folds[is_original] = stratified_folds(codes[is_original], n_folds, rng)
        return folds[originals]
    members = rows_by_class(codes, 1)
    order = np.concatenate([rng.permutation(members[code]) for code in order_of_appearance(codes, len(members))])
    folds[order] = np.arange(len(codes)) % n_folds
    return folds


def find_copies(table: Table, codes: Indices) -> Indices:
    """For each row, the first row that it is a copy of, or itself.

    Repeats that new rows would show too are no copies: those of a table that has more rows than its columns' values
    have combinations, and those that make up a good part of their class.
    """
    table = condensed(table)
    own, hashes = np.arange(len(table)), np.zeros(len(table), np.uint64)
    for column in table.columns:
        hashes ^= (table[column].astype(np.float64) + 0.0).view(np.uint64)  # Adding zero turns -0.0 into 0.0.
        hashes ^= hashes >> np.uint64(32)
        hashes *= _MIXER
    if np.diff(np.sort(hashes)).all():
        return own
    _, firsts, groups = np.unique(hashes, return_index=True, return_inverse=True)
    n_values = (len(np.unique(table[column][firsts].astype(np.float64))) for column in table.columns)
    if math.prod(n_values) <= len(table):
        return own
    _, pairs, sizes = np.unique(groups * (codes.max() + 1) + codes, return_inverse=True, return_counts=True)
    is_typical = np.zeros(len(firsts), bool)
    is_typical[groups[sizes[pairs] >= np.maximum(_TYPICAL_SHARE * np.bincount(codes)[codes], FEWEST_ROWS)]] = True
    return np.where(is_typical[groups], own, firsts[groups])
