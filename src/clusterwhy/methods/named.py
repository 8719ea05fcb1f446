"""Clustering a table by a method's name, or by any unfitted clusterer, with no settings needed."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from ..data.labels import MAX_CLUSTERS
from ..data.scaling import fit_scaler
from ..data.table import Table
from ..models.rule import Leaf, Node, Outcome, Split
from ..models.ruleset import RuleSet
from ..models.wording import percent, plural
from ..support.arrays import Indices
from ..support.errors import InputError, check_choice, check_whole
from .automatic.kmeans import find_clusters
from .classix.estimator import CLASSIX
from .exact_cream.estimators import CREAM, BoxClusterer, ExACT
from .pipelines import translated
from .result import Clustering, numbers_by_size
from .threshold_tree.estimator import ThresholdTree
from .tuning.orchid import OrCHiD

METHODS = ("exact", "cream", "threshold-tree", "imm", "exkmc", "exgreedy", "exshallow", "classix")

_TREE_NAMES = {
    "best": "a threshold tree",
    "imm": "IMM",
    "exkmc": "ExKMC",
    "exgreedy": "ExGreedy",
    "exshallow": "ExShallow",
}

# More clusters than this would not be read.
_MOST_TUNED_RULES = 20


def estimator_named(name: str, n_clusters: int | None, random_state: Any, **options: Any) -> Any:
    """The unfitted estimator that a name stands for, with ``options`` in place of its defaults."""
    check_choice("method", name := name.casefold(), METHODS)
    options = {"scaling": "tamed"} | options
    if name == "classix":
        return CLASSIX("auto", "auto", "density").set_params(**options)
    if name not in ("exact", "cream"):
        return ThresholdTree(**options, random_state=random_state).set_params(
            method=name.replace("threshold-tree", "best")
        )
    boxes = (ExACT if name == "exact" else CREAM)(**options, random_state=random_state)
    if n_clusters is not None or options.keys() & {"max_depth", "error_threshold"}:
        return boxes
    return OrCHiD(boxes, _MOST_TUNED_RULES, readability_tradeoff=0, random_state=random_state)


def cluster_by(method: Any, table: Table, n_clusters: int | None = None, random_state: Any = 0) -> Clustering:
    """Cluster by one of ``METHODS``, or by a clone of an estimator. Its rules, if it has any, give the labels."""
    if n_clusters is not None:
        check_whole("n_clusters", n_clusters, 2)
    if isinstance(method, str):
        method = estimator_named(method, n_clusters, random_state)
    if isinstance(method, type) or not hasattr(method, "fit_predict"):
        raise InputError(f"method must be a name, such as 'cream', or a clusterer, such as CREAM(), not {method!r}.")
    model = clone(method)
    _fill_in(model[-1] if isinstance(model, Pipeline) else model, random_state)
    if isinstance(model, ThresholdTree):
        found = _by_tree(model, table, n_clusters)
    elif isinstance(model, BoxClusterer | OrCHiD):
        found = _by_boxes(model, table, n_clusters)
    elif isinstance(model, CLASSIX):
        found = _by_classix(model, table, n_clusters)
    else:
        found = _by_other(model, table, n_clusters)
    return _numbered(found, n_clusters)


def _fill_in(model: Any, random_state: Any) -> None:
    """Settle what the estimator leaves open."""
    params = model.get_params()
    for name, value in (("random_state", random_state), ("scaling", "tamed")):
        if params.get(name, "absent") is None:
            model.set_params(**{name: value})


def _by_tree(model: ThresholdTree, table: Table, n_clusters: int | None) -> Clustering:
    notes: tuple[str, ...] = ()
    model.n_clusters = n_clusters or model.n_clusters
    if model.n_clusters is None and model.centres is None:
        chosen = find_clusters(table, None, model.random_state)
        model.n_clusters, notes = int(chosen.labels.max()) + 1, chosen.notes
    if model.method == "exkmc" and model.max_leaves is None and model.n_clusters:  # Or it would be IMM.
        model.max_leaves = 2 * model.n_clusters
    model.fit(table)
    excess, agreed = model.cost_ratio_ - 1, float(np.mean(model.labels_ == model.reference_labels_))
    against = f"{abs(excess):.1%} {'less' if excess < 0 else 'more'} than" if abs(excess) >= 5e-4 else "the same as"
    note = (
        f"The tree's clusters cost {against} those of k-means, which gives {percent(agreed)} of the rows the same one."
    )
    return Clustering(model.labels_, _TREE_NAMES[model.method], model, model.rules_, (*notes, note))


def _by_boxes(model: BoxClusterer | OrCHiD, table: Table, n_clusters: int | None) -> Clustering:
    if n_clusters is not None:
        model.max_rules = n_clusters
        if isinstance(model, BoxClusterer):
            model.max_depth, model.error_threshold = n_clusters - 1, 0.0
    model.fit(table)
    if isinstance(model, BoxClusterer):
        return Clustering(model.labels_, type(model).__name__, model, model.rules_)
    note = (
        f"OrCHiD chose the number of clusters by their silhouette on held-out rows, which is "
        f"{1 - model.best_by_score_['loss']:.2f}. Set another with --clusters (n_clusters)."
    )
    return Clustering(model.labels_, type(model.best_estimator_).__name__, model, model.rules_, (note,))


def _by_classix(model: CLASSIX, table: Table, n_clusters: int | None) -> Clustering:
    model.set_params(target_clusters=n_clusters or model.target_clusters).fit(table)
    return Clustering(model.labels_, "CLASSIX", model, None, model.explain().sentences())  # type: ignore[union-attr]


def _by_other(model: Any, table: Table, n_clusters: int | None) -> Clustering:
    """A pipeline has its own scaling, so it gets the numbers as they are, with gaps filled and categories encoded."""
    last = model[-1] if isinstance(model, Pipeline) else model
    if n_clusters is not None:
        counts = [
            name for name in ("n_clusters", "target_clusters", "n_components", "max_rules") if name in last.get_params()
        ]
        if not counts:
            raise InputError(f"{type(last).__name__} finds its own number of clusters. Leave n_clusters out.")
        last.set_params(**{counts[0]: n_clusters})
    points = np.ascontiguousarray(fit_scaler(table, "tamed" if last is model else "none").transform(table))
    labels, rules = np.asarray(model.fit_predict(points), np.intp), None
    if isinstance(last, ThresholdTree | BoxClusterer | OrCHiD):
        with suppress(InputError):  # After PCA, say, the rules are not about the user's columns.
            rules = translated(last.rules_, model[:-1].transform(points), table)
    return Clustering(labels, type(last).__name__, model, rules)


def _numbered(found: Clustering, asked: int | None) -> Clustering:
    labels = np.maximum(found.labels, -1)
    count = len(np.unique(labels[labels >= 0]))
    # A leaf for one of the user's centres may have no rows, and needs a number all the same.
    leaves = np.unique([rule.outcome for rule in found.rules or ()]).astype(np.intp)  # type: ignore[arg-type]
    numbers = numbers_by_size(np.append(labels, leaves))
    name, is_classix = found.method[0].upper() + found.method[1:], isinstance(found.model, CLASSIX)
    if count + (labels < 0).any() < 2:
        remedy = "a smaller radius" if is_classix and found.model.radius != "auto" else "other settings"
        raise InputError(f"{name} found no separate clusters in this table. Try {remedy}, or another method.")
    if count > MAX_CLUSTERS:
        remedy = "a larger radius or minimum size" if is_classix else "other settings"
        raise InputError(f"{name} found {count:,} clusters, and the limit is {MAX_CLUSTERS:,}. Try {remedy}.")
    notes = found.notes
    if asked not in (None, count):
        notes += (f"{name} found {plural(count, 'cluster')}, and no way to make the {asked} that were asked for.",)
    rules = None
    if found.rules is not None:
        rules = _renumbered(found.rules, numbers)
        notes += ("The rules define these clusters, so they are right for every row by construction.",)
    return replace(found, labels=numbers[labels], rules=rules, notes=notes)


def _renumbered(rules: RuleSet, numbers: Indices) -> RuleSet:
    def renumber(node: Node) -> Node:
        if isinstance(node, Leaf):
            return Leaf(names[node.outcome])
        return Split(node.conditions, renumber(node.yes), renumber(node.no))

    assert rules.tree is not None
    names: dict[Outcome, int] = dict(enumerate(numbers.tolist()))
    return RuleSet(
        tuple(structs.replace(rule, outcome=names[rule.outcome]) for rule in rules), tree=renumber(rules.tree)
    )
