"""Which columns can hold groups, and how much each one counts."""

import numpy as np
from scipy.stats import chi2

from ...data.scales import positions
from ...data.table import Table
from ...support.arrays import Floats, Mask, Values, thin

_FALSE_ALARM = 0.01  # The chance that a column of noise is taken to depend on another.
_ROWS_A_CELL = 10  # Fewer rows in a cell of a cross table make the chi-squared test unsound.
_MOST_BINS = 6  # Enough to see a ring.
_MOST_BINS_IN_ALL = 600  # The cross tables cost its square.
_MOST_PAIRS = 60_000  # Of columns. In a wider table each is tested against only some of the others.
_MOST_COMPARED = 1000  # Axes. Among more, a few copies weigh little, and finding them is quadratic.
_ALIKE, _COPY = 0.9, 0.98  # Correlations between which two columns go from counting twice to counting once.
_WINDOWS = (0.15, 0.3, 0.6)  # Widths, in standard deviations, at which a histogram is searched for a dip.
_DIP_ERRORS = 3.5  # Standard errors. A dip is looked for in many places.


def can_hold_groups(table: Table) -> Mask:
    """Groups show as a tie between columns, or as two peaks in one. A column with neither is noise."""
    is_kept = depends_on_another(table)
    for index in np.flatnonzero(~is_kept):
        alone = table.select([table.columns[index]])
        values = positions(alone.columns[0], alone.matrix()[:, 0])
        values = values[np.isfinite(values)]
        if not alone.columns[0].is_nominal and len(values):
            values = values / (np.abs(values).max() or 1)
            is_kept[index] = has_two_peaks(values, step_of(values))
    return is_kept


def depends_on_another(table: Table) -> Mask:
    """For each column, whether a chi-squared test ties it to any other, on the rows that have both."""
    width = len(table.columns)
    most = min(np.sqrt(len(table) / _ROWS_A_CELL), _MOST_BINS_IN_ALL / width)
    n_bins = int(np.clip(most, 2, _MOST_BINS))
    marks = np.empty((width * n_bins, len(table)), np.float32)
    for column, own in zip(table.columns, np.split(marks, width), strict=True):
        own[:] = _bins(positions(column, table[column]), column.is_nominal, n_bins) == np.arange(n_bins)[:, None]
    partners = np.arange(width)[thin(width, _MOST_PAIRS // width + 1)]
    limits = chi2.isf(_FALSE_ALARM / len(partners), np.maximum(np.arange(n_bins**2), 1))
    is_tied = np.zeros(width, bool)
    for index in partners:
        counts = (marks @ marks[index * n_bins : (index + 1) * n_bins].T).reshape(width, n_bins, n_bins)
        across, down = counts.sum(axis=1, keepdims=True), counts.sum(axis=2, keepdims=True)
        expected = across * down / np.maximum(down.sum(axis=1, keepdims=True), 1)
        statistic = ((counts - expected) ** 2 / np.maximum(expected, 1)).sum(axis=(1, 2))
        freedom = ((across > 0).sum(axis=(1, 2)) - 1) * ((down > 0).sum(axis=(1, 2)) - 1)
        statistic[index] = 0
        is_tied |= statistic > limits[freedom]
    return is_tied


def _bins(values: Values, is_category: bool, n_bins: int) -> Floats:
    """Bins of about equal counts, or the commonest categories and the rest. A missing value stays NaN."""
    values = values.astype(np.float64)
    is_known = ~np.isnan(values)
    _, codes, counts = np.unique(values[is_known], return_inverse=True, return_counts=True)
    if is_category or len(counts) <= n_bins:
        bins = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), n_bins - 1)
    else:
        bins = (counts.cumsum() - counts / 2) * n_bins // counts.sum()
    values[is_known] = bins[codes]
    return values


def has_two_peaks(values: Floats, step: float) -> bool:
    """Whether a histogram of the values dips between two peaks, by more than chance or their ``step`` explains."""
    for window in _WINDOWS:
        width = np.ceil(window * values.std() / step) * step if step else 0.0
        if not width:
            return False
        counts = np.bincount(((values - values.min() + step / 2) // width).astype(np.intp))
        peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
        if ((peaks - counts > _DIP_ERRORS * np.sqrt(peaks + counts)) & (2 * counts < peaks)).any():
            return True
    return False


def step_of(values: Floats) -> float:
    """How far the typical row is from the nearest other value: 1 for whole numbers, and near 0 for a fine measure."""
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return 0.0
    gaps = np.diff(distinct, prepend=-np.inf, append=np.inf)
    return float(np.median(np.minimum(gaps[:-1], gaps[1:])[codes]))


def copy_weights(axes: Floats, source: Values) -> Floats:
    """For each axis, the factor by which it and its near copies in other columns together count as one."""
    if len(source) > _MOST_COMPARED:
        return np.ones(len(source))
    centred = axes - axes.mean(axis=0)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=0), np.finfo(float).eps)
    firsts = np.flatnonzero(np.diff(source, prepend=-1))
    by_column = np.maximum.reduceat(np.abs(unit.T @ unit), firsts, axis=1)
    copies = np.clip((by_column - _ALIKE) / (_COPY - _ALIKE), 0, 1).sum(axis=1)
    return 1 / np.sqrt(np.maximum(copies, 1))
