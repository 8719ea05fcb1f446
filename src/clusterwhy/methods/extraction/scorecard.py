"""A scorecard that imitates a classifier."""

from typing import Any

from msgspec.structs import replace

from ...analysis.audit import Protected
from ...analysis.scorecard import fit_scorecard
from ...data.dataset import Dataset
from ...data.sampling import as_generator
from ...data.target import Output
from ...models.scoretable import ScoreTable
from ...support.errors import InputError
from .rule_list import ListExtractor


def extract_scorecard(
    model: Any,
    X: Any,
    answers: Any,
    *,
    max_columns: int | None,
    output: Output | None,
    protected: Protected,
    random_state: int | None,
) -> ScoreTable:
    """The model is asked about the rows of ``X`` alone, so that the held-out ones are new to the search."""
    oracle, _ = ListExtractor(model, output=output, protected=protected)._query_model(X, answers)
    labels, task = oracle.target.labels, oracle.target.task
    if labels is None:
        raise InputError("A scorecard imitates classifiers, but the model answers numbers. Use the method 'auto'.")
    scores = fit_scorecard(Dataset(oracle.table, labels), max_columns, as_generator(random_state))
    return replace(scores, task=task, target="cluster" if task == "cluster" else "prediction")
