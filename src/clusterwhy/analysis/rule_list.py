"""Fitting a rule list, and measuring on rows that its search never saw how often such a list is right."""

import numpy as np

from ..data.dataset import Dataset
from ..data.labels import Labels, is_noise
from ..data.sampling import as_generator, find_copies, stratified_folds
from ..models.rule import Rule
from ..models.ruleset import RuleSet
from ..search.rule_list import LUCK, MAX_COMPARISONS, ListSearch, with_best_outcomes
from ..support.errors import check_between, check_whole
from ..support.progress import stage
from ..support.threads import in_threads
from .descriptions import Describer
from .fidelity import Basis, CurvePoint, measure_fidelity
from .smoothing import smooth_rules

# Up to this many rows, a single held-out quarter would give an interval wider than 7 points.
_CROSS_VALIDATED_ROWS = 3000
_FOLDS = 5
_LEAST_FOLDS = 4  # A larger table holds out a quarter,
_MOST_HELD_OUT = 50_000  # or this many rows, which pin the fidelity down to half a point.
_MOST_TRAINING_FOLDS = 5  # The search samples its rows, so more would only slow the polishing.
_CURVE_POINTS = 14
_CURVE_SKEW = 1.5  # Points lie closer among short lists, where each comparison changes more.
_LEAST_RESCUED = 0.25  # The share of a cluster that a rule of its own must win over.


def check_budget(max_comparisons: int | None) -> None:
    if max_comparisons is not None:
        check_whole("max_comparisons", max_comparisons, 0)
        check_between("max_comparisons", max_comparisons, 0, MAX_COMPARISONS)


@stage("Searching for rules")
def fit_rule_list(data: Dataset, max_comparisons: int | None, rng: np.random.Generator) -> tuple[RuleSet, ListSearch]:
    """The list that ``explain``, ``RuleList`` and ``extract`` give, and the search, which holds lists of other sizes.

    Without a budget, its size is the knee of fidelity against size.
    """
    check_budget(max_comparisons)
    data = data.by_appearance()
    search = ListSearch(data, rng)
    rules = search.rules(search.explore() if max_comparisons is None else search.solve(max_comparisons))
    if not isinstance(data.target, Labels) or not data.table.columns:
        return rules, search
    if max_comparisons is None:
        return _add_small_clusters(rules, data, rng), search
    if data.weights is not None:  # Smoothing takes the rows for equal draws.
        return rules, search
    return smooth_rules(rules, data, max_comparisons, rng), search


def _add_small_clusters(rules: RuleSet, data: Dataset, rng: np.random.Generator) -> RuleSet:
    """A cluster that has no rule gets its description put first, if that wins over a good part of the cluster."""
    answered = {rule.outcome for rule in rules}
    sizes = zip(data.labels.classes, data.labels.counts, strict=True)
    lacking = {label for label, size in sizes if size > 1 and label not in answered and not is_noise(label)}
    if not lacking:
        return rules
    rescues: list[Rule] = []
    for box in Describer(data, rng, only=lacking, shown=False).rules.values():
        inside, right, members = box.amounts
        luck = LUCK * (box.n_comparisons - 1) * members / box.n_outcome
        if box.conditions and members and right - (inside - right) >= max(_LEAST_RESCUED * members, luck):
            rescues.append(Rule(box.conditions, box.outcome))
    return with_best_outcomes(RuleSet((*reversed(rescues), *rules)), data)


def _amount_right(rules: RuleSet) -> float:
    return sum(rule.amounts[1] for rule in rules)


class ValidatedRules:
    """The rule list of all rows, and the fidelity of the same procedure on rows that were held out from it."""

    def __init__(self, data: Dataset, max_comparisons: int | None, seed: int) -> None:
        is_small = len(data) <= _CROSS_VALIDATED_ROWS
        originals = find_copies(data.table, data.labels.codes)
        n_originals = int(np.count_nonzero(originals == np.arange(len(data))))
        n_folds = _FOLDS if is_small else max(_LEAST_FOLDS, len(data) // _MOST_HELD_OUT)
        n_folds = min(n_folds, n_originals)
        fold_rng, *trial_rngs = as_generator(seed).spawn(1 + (n_folds if is_small else 1))
        folds = stratified_folds(data.labels.codes, n_folds, fold_rng, originals)
        jobs = [(data, as_generator(seed))]
        self._held_out = []
        for fold, rng in enumerate(trial_rngs):
            rows = data.chosen_on(folds != fold)
            jobs.append((rows.take((folds != fold) & (folds <= _MOST_TRAINING_FOLDS)), rng))
            self._held_out.append(rows.take(folds == fold))
        (self.rules, search), *trials = in_threads(lambda job: fit_rule_list(job[0], max_comparisons, job[1]), jobs)
        self._data = data
        self._searches = [trial_search for _, trial_search in trials]
        # Of a large table the curve shows the very lists that were measured, which spares polishing each on all rows.
        has_own_columns = self._held_out[0].table.columns != data.table.columns
        self._shown = search if is_small or has_own_columns else self._searches[0]
        lists = [rules for rules, _ in trials]
        if not is_small and max_comparisons is None:
            # The knee falls elsewhere from run to run, and a single trial does not average that out.
            lists = [max(lists[0], self._searches[0].rules(self.rules.n_comparisons), key=_amount_right)]
        basis: Basis = "cross-validation" if is_small else "held-out rows"
        self.fidelity = measure_fidelity(lists, self._held_out, basis, share_of_originals=n_originals / len(data))

    def curve(self) -> tuple[CurvePoint, ...]:
        """Lists of rising size, the chosen one among them."""
        sizes = np.array(self._shown.sizes())
        places = np.linspace(0, 1, _CURVE_POINTS) ** _CURVE_SKEW * (len(sizes) - 1)
        points = in_threads(self._point, np.unique(sizes[places.round().astype(int)]).tolist())
        by_size = {point.rules.n_comparisons: point for point in points}
        by_size[self.rules.n_comparisons] = CurvePoint(self.rules, self.fidelity.share)
        return tuple(by_size[size] for size in sorted(by_size))

    def _point(self, size: int) -> CurvePoint:
        lists = [search.rules(size) for search in self._searches]
        rules = lists[0] if self._shown is self._searches[0] else self._shown.rules(size)
        share = measure_fidelity(lists, self._held_out, self.fidelity.basis).share
        return CurvePoint(rules.counted(self._data.table, self._data.labels, self._data.weights), share)
