"""Scores of a rule set, each of which says what it was measured against."""

from typing import Any

import numpy as np

from ..data.labels import can_predict, read_labels
from ..data.pairing import in_row_order
from ..data.table import Table
from ..support.arrays import Values
from ..support.errors import InputError, check_choice
from .model import open_path
from .novelty import read_new_rows
from .ruleset import RuleSet
from .wording import percent, plural

_LABEL_METRICS = {
    "accuracy": "accuracy_score",
    "f1": "f1_score",
    "confusion": "confusion_matrix",
    "adjusted_rand": "adjusted_rand_score",
    "adjusted_mutual_info": "adjusted_mutual_info_score",
    "v_measure": "v_measure_score",
    "fowlkes_mallows": "fowlkes_mallows_score",
}
_NUMBER_METRICS = {"r2": "r2_score", "mae": "mean_absolute_error", "mse": "mean_squared_error"}


class Score(float):
    """A float that knows what it measures.

    Attributes
    ----------
    metric : str
        The name of the measure.
    kind : {"fidelity", "accuracy"}
        Whether it was measured against a model or clustering, or against true targets.
    n_rules : int
        The number of rules.
    coverage : float
        The share of rows that do not need the last rule.
    """

    metric: str
    kind: str
    n_rules: int
    coverage: float

    def __repr__(self) -> str:
        name = self.kind if self.metric == "accuracy" else f"{self.kind} ({self.metric})"
        return f"{name} {self:.4g}, with {plural(self.n_rules, 'rule')} and {percent(self.coverage)} coverage"


def score(rules: RuleSet, X: Any, y: Any, metric: str | None = None, *, rows: Table | None = None) -> Score | Values:
    """Score the rules' answers on the rows of ``X``. ``RuleSet.score`` has the parameters.

    ``rows`` is ``X`` as the rules read it, if that has been done.
    """
    from sklearn import metrics

    choices = _NUMBER_METRICS if rules.task == "number" else _LABEL_METRICS
    metric = metric or next(iter(choices))
    check_choice("metric", metric, list(choices))
    is_model = can_predict(y)
    reference = getattr(y, "predict", y)(X) if is_model else in_row_order(y, X)
    if rows is None:
        rows = read_new_rows(open_path(X), rules.inputs, rules)
    answers = rules.predict(rows)
    if rules.task != "number":
        reference = read_labels(reference, len(answers)).to_array()
        if (reference.dtype == object) != (answers.dtype == object) and metric in ("accuracy", "f1", "confusion"):
            ours, theirs = answers.item(0), reference.item(0)
            raise InputError(f"The rules answer {ours!r}, which cannot be compared with {theirs!r}. Name them alike.")
    options = {"average": "weighted", "zero_division": 0} if metric == "f1" else {}
    figure = getattr(metrics, choices[metric])(reference, answers, **options)
    if metric == "confusion":
        return figure
    result = Score(figure)
    result.metric, result.n_rules = metric, len(rules)
    result.kind = "fidelity" if is_model or rules.task == "cluster" else "accuracy"
    result.coverage = float(np.mean(rules.fired(rows) < len(rules) - 1))
    return result
