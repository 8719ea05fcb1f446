"""How typical a row is of a cluster: its distance from the centre, among the distances of the cluster's own rows."""

import numpy as np

from ..data.labels import Labels
from ..data.sampling import stratified_sample
from ..data.scaling import RobustScaler
from ..data.table import Table

_SAMPLE = 20_000
_MOST_CELLS = 4_000_000


class Typicality:
    """Distances are taken in the space of automatic k-means, whatever made the clusters."""

    def __init__(self, table: Table, labels: Labels, rng: np.random.Generator) -> None:
        rows, _ = stratified_sample(labels.codes, min(_SAMPLE, _MOST_CELLS // len(table.columns)), rng)
        sample = table.take(rows)
        self.space = RobustScaler.fit(sample)
        self._points, self._codes = self.space.transform(sample), labels.codes[rows]

    def of(self, row: Table, code: int) -> float:
        """The share of the cluster's rows that lie at least as far from its centre as this row."""
        members = self._points[self._codes == code]
        centre = members.mean(axis=0)
        distance = np.square(self.space.transform(row)[0] - centre).sum()
        return float(np.mean(np.square(members - centre).sum(axis=1) >= distance * (1 - 1e-9)))
