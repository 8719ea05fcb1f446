"""The whole procedure that picks a rule list's size and finds it. Held-out figures repeat exactly this."""

import numpy as np

from ..data.labels import Labels, is_noise
from ..data.table import Table
from ..models.rule import Rule
from ..models.ruleset import RuleSet
from ..search.rule_list import LUCK, ListSearch, with_best_outcomes
from .descriptions import Describer


class KneeSearch:
    """A finished search over lists of rising size. ``search`` holds the best of each size."""

    def __init__(self, table: Table, labels: Labels, rng: np.random.Generator) -> None:
        self.search = ListSearch(table, labels, rng)
        self._knee, self._rng = self.search.explore(), rng

    def rules(self, table: Table, labels: Labels) -> RuleSet:
        """The list at the knee of fidelity against size, fitted to these rows, with rules for small clusters added.

        A cluster that has no rule gets its description put first, if that wins over a good part of the cluster.
        """
        rules = self.search.rules(self._knee, table, labels)
        answered = {rule.outcome for rule in rules}
        sizes = dict(zip(labels.classes, labels.counts, strict=True))
        lacking = {label for label, size in sizes.items() if size > 1 and label not in answered and not is_noise(label)}
        if not lacking or not table.columns:
            return rules
        for box in Describer(table, labels, self._rng, only=lacking).rules.values():
            gain = box.n_right - (box.n_rows - box.n_right)
            if box.conditions and gain >= max(box.n_outcome / 4, LUCK * (box.n_comparisons - 1)):
                rules = RuleSet((Rule(box.conditions, box.outcome), *rules))
        return with_best_outcomes(rules, table, labels)
