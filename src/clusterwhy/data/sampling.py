"""Drawing rows so that small clusters survive."""

from typing import Any

import numpy as np

from ..support.arrays import Floats, Indices

_FEWEST_OF_A_CLASS = 32  # Fewer rows give no usable bounds.


def as_generator(random_state: Any) -> np.random.Generator:
    """A generator of its own, from a seed, None, or one of NumPy's generators."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    return np.random.default_rng(random_state)


def _allot_rows(counts: Indices, size: int) -> Indices:
    """Rows to draw from each class: its share of ``size``, but no less than a quarter of an equal share."""
    floor = max(_FEWEST_OF_A_CLASS, size // (4 * len(counts)))
    return np.minimum(counts, np.maximum(floor, np.ceil(counts * (size / counts.sum())).astype(np.intp)))


def rows_by_class(codes: Indices, n_classes: int) -> list[Indices]:
    order = np.argsort(codes.astype(np.int16), kind="stable")  # NumPy sorts 16 bits in linear time.
    return np.split(order, np.cumsum(np.bincount(codes, minlength=n_classes))[:-1])


def stratified_sample(codes: Indices, size: int, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """About ``size`` rows in table order, and how many rows of the table each one stands for."""
    if len(codes) <= size:
        return np.arange(len(codes)), np.ones(len(codes))
    counts = np.bincount(codes)
    drawn = _allot_rows(counts, size)
    groups = zip(rows_by_class(codes, len(counts)), drawn, strict=True)
    rows = np.sort(np.concatenate([rng.choice(members, quota, replace=False) for members, quota in groups]))
    return rows, (counts / np.maximum(drawn, 1))[codes[rows]]


def stratified_folds(codes: Indices, n_folds: int, rng: np.random.Generator) -> Indices:
    """Each row's fold. Every class is dealt evenly over the folds."""
    order = np.concatenate([rng.permutation(members) for members in rows_by_class(codes, 1)])
    folds = np.empty(len(codes), np.intp)
    folds[order] = np.arange(len(codes)) % n_folds
    return folds
