"""How typical a row is of a cluster: its distance from the centre, among the distances of the cluster's own rows."""

import numpy as np

from ..data.dataset import Dataset
from ..data.scaling import RobustScaler
from ..data.table import Table
from .profiles import profiled_sample


class Typicality:
    """Distances are taken in the space of automatic k-means, whatever made the clusters."""

    def __init__(self, data: Dataset, rng: np.random.Generator) -> None:
        sample = profiled_sample(data, rng)
        self.scaler = RobustScaler.fit(sample.table)
        self._points, self._codes = self.scaler.transform(sample.table), sample.labels.codes

    def of(self, row: Table, code: int) -> float:
        """The share of the cluster's rows that lie at least as far from its centre as this row."""
        members = self._points[self._codes == code]
        centre = members.mean(axis=0)
        distance = np.square(self.scaler.transform(row)[0] - centre).sum()
        return float(np.mean(np.square(members - centre).sum(axis=1) >= distance * (1 - 1e-9)))
