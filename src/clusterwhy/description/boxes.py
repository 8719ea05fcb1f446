"""One short rule for each cluster, against all the other rows."""

from typing import Any

import numpy as np

from ..rules.rule import Rule
from ..search.boxes import SAMPLE, Box, finished, search_box
from ..search.kernels import MAX_CONDITIONS
from ..search.sample import Sample
from ..support.errors import InputError, check_between, check_whole
from ..support.threads import in_threads
from ..table.labels import Label, Labels, is_noise, read_labels
from ..table.loading import load_table
from ..table.sampling import as_generator
from ..table.table import Table


def describe(X: Any, y: Any, max_columns: int = 3, random_state: int | None = 0) -> dict[Label, Rule]:
    """Describe each cluster by the rule that best sets it apart from all other rows, as measured by F1.

    Parameters
    ----------
    X
        A pandas, polars or pyarrow table, or a NumPy array. Identifiers and free text are not used.
    y
        One label for each row. Negative integers are noise, which gets no description.
    max_columns
        The most columns that one rule may test, up to 8.

    Returns
    -------
    dict of label to Rule
        Each rule's ``recall`` and ``precision`` are counted on these rows, not on held-out ones.
    """
    check_whole("max_columns", max_columns, 1)
    check_between("max_columns", max_columns, 1, MAX_CONDITIONS)
    loaded = load_table(X)
    labels = read_labels(y, len(loaded.table))
    check_explainable(loaded.table, labels, loaded.left_out)
    return Describer(loaded.table, labels, as_generator(random_state), max_columns).rules


def check_explainable(table: Table, labels: Labels, left_out: dict[str, str]) -> None:
    if all(map(is_noise, labels.classes)):
        raise InputError("Every row is noise (a negative label), so there is no cluster to explain.")
    if len(labels.classes) == 1:
        raise InputError(f"Every row is in cluster {labels.classes[0]!r}, so there is nothing to tell it from.")
    check_usable(table, left_out)


def check_usable(table: Table, left_out: dict[str, str]) -> None:
    if not table.columns:
        reasons = ", ".join(f"{name!r} ({reason})" for name, reason in list(left_out.items())[:5])
        raise InputError(f"No column is left to explain the clusters with.{f' Left out: {reasons}.' if reasons else ''}")


class Describer:
    """Finds the descriptions of one table's clusters, and on request some variations on them."""

    def __init__(self, table: Table, labels: Labels, rng: np.random.Generator, max_columns: int = 3) -> None:
        self.table, self.labels, self.max_columns = table, labels, max_columns
        self.sample = Sample.draw(table, labels.codes, SAMPLE, rng)
        self._seed = int(rng.integers(2**62))
        counts = labels.counts
        self._codes = {label: at for at, label in enumerate(labels.classes) if counts[at] and not is_noise(label)}
        found = in_threads(self._describe, self._codes)
        self._boxes = {label: box for label, (box, _) in zip(self._codes, found, strict=True)}
        self.rules = {label: rule for label, (_, rule) in zip(self._codes, found, strict=True)}

    def _describe(self, label: Label) -> tuple[Box, Rule]:
        box = self._search(label, self.max_columns)
        return box, self._finished(label, box)

    def _search(self, label: Label, max_columns: int, **options: Any) -> Box:
        rng = np.random.default_rng([self._seed, self._codes[label]])
        return search_box(self.sample, self._codes[label], max_columns, rng, **options)

    def _finished(self, label: Label, box: Box) -> Rule:
        return finished(self.sample, box, self.table, self.labels.codes == self._codes[label], label)
