"""How typical a row is of a cluster: its distance from the centre, among the distances of the cluster's own rows."""

from typing import TYPE_CHECKING

import numpy as np

from ..data.dataset import Dataset
from ..data.sampling import rows_by_class
from ..data.scaling import RobustScaler
from ..data.table import Table, missing_mask
from ..support.arrays import Floats, Indices, Mask
from .profiles import profiled_sample

if TYPE_CHECKING:
    from scipy import sparse

_BLOCK_CELLS = 2_000_000  # Scaled at a time, which bounds the memory.


class Typicality:
    """Distances are taken in the space of automatic k-means, whatever made the clusters."""

    def __init__(self, data: Dataset, rng: np.random.Generator) -> None:
        sample = profiled_sample(data.without_weightless(), rng)
        self.scaler = RobustScaler.fit(sample.table)
        self._points, self._codes = self.scaler.transform(sample.table), sample.labels.codes
        self._weights = sample.row_weights

    def of(self, row: Table, code: int) -> float:
        """The share of the cluster's rows that lie at least as far from its centre as this row."""
        is_member = self._codes == code
        centre = self._centre(is_member)
        distance = np.square(self.scaler.transform(row)[0] - centre).sum()
        is_as_far = np.square(self._points[is_member] - centre).sum(axis=1) >= distance * (1 - 1e-9)
        return float(np.average(is_as_far, weights=self._weights[is_member]))

    def most_typical(self, members: Table, code: int, count: int) -> Indices:
        """The positions, among a cluster's rows, of those nearest to its centre.

        A missing value is scaled as a middling one, so rows that lack what most members have come last.
        """
        centre, size = self._centre(self._codes == code), max(1, _BLOCK_CELLS // self._points.shape[1])
        blocks = (members.take(slice(start, start + size)) for start in range(0, len(members), size))
        distances = np.concatenate([np.square(self.scaler.transform(block) - centre).sum(axis=1) for block in blocks])
        lacking = np.zeros(len(members), int)
        for is_missing in map(missing_mask, members.values.values()):
            if is_missing.mean() < 0.5:
                lacking += is_missing
        return np.lexsort((distances, lacking))[:count]

    def nearest(self, is_cluster: Mask) -> list[int | None]:
        """For each label, the other cluster whose centre is nearest to its own. Noise has none, and is none."""
        groups = rows_by_class(self._codes, len(is_cluster))
        codes = [code for code, rows in enumerate(groups) if is_cluster[code] and len(rows)]
        if len(codes) < 2:
            return [None] * len(is_cluster)
        centres = np.array([self._centre(groups[code]) for code in codes])
        distances = np.square(centres).sum(axis=1) - 2 * np.einsum("ia,ja->ij", centres, centres)
        np.fill_diagonal(distances, np.inf)
        found = {code: codes[at] for code, at in zip(codes, distances.argmin(axis=1), strict=True)}
        return [found.get(code) for code in range(len(is_cluster))]

    def _centre(self, rows: Indices | Mask) -> Floats:
        return np.average(self._points[rows], axis=0, weights=self._weights[rows])


def typical_texts(vectors: "sparse.csr_array", weights: Floats) -> Indices:
    """The places of a cluster's TF-IDF vectors, by falling cosine with their mean. Repeats come last."""
    cosines = (vectors @ (weights @ vectors)).round(9)
    firsts = np.unique(-cosines, return_index=True)[1]
    order = np.argsort(-cosines, kind="stable")
    return np.r_[firsts, order[~np.isin(order, firsts)]]
