"""What every way of finding clusters is asked, and what it hands to ``explain``."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from ..analysis.fidelity import answer_codes
from ..analysis.structure import Candidate, Structure
from ..data.labels import MAX_CLUSTERS, Labels
from ..data.table import Table
from ..models.rule import Rule
from ..models.ruleset import RuleSet, relabel
from ..support.arrays import Floats, Indices
from ..support.errors import InputError, check_between, check_whole
from ..support.notes import Note
from ..support.options import option
from .registry import METHODS, Named

_MOST_COMPARED = 30  # Numbers of clusters. Each is fitted, resampled and described.


class Request(NamedTuple):
    """A method, as a :class:`Named` or as an unfitted estimator that may be changed, and what it is to cluster."""

    method: Any
    table: Table
    n_clusters: int | None
    seed: int

    @property
    def counts(self) -> range | None:
        """The numbers of clusters to compare, if the user gave a range. ``n_clusters`` is then None."""
        return self.method.settings.get("counts") if isinstance(self.method, Named) else None

    @classmethod
    def of(cls, method: Any, table: Table, n_clusters: int | range | None, seed: int) -> Self:
        """Check the count. Clone an estimator, and settle the seed and the scaling if it leaves them open."""
        if isinstance(n_clusters, range):
            _check_range(method, n_clusters)
        elif n_clusters is not None:
            _check_count(n_clusters)
        if not isinstance(method, Named):
            from sklearn.base import clone

            method = clone(method)
            last = method[-1] if hasattr(method, "steps") else method
            defaults, settings = {"random_state": seed, "scaling": "tamed"}, last.get_params()
            last.set_params(**{name: defaults[name] for name in defaults if settings.get(name, "absent") is None})
        if isinstance(n_clusters, range):
            return cls(Named(method.name, {"counts": n_clusters}), table, None, seed)
        return cls(method, table, n_clusters, seed)


def _check_count(count: int) -> None:
    check_whole("n_clusters", count, 2)
    check_between("n_clusters", count, 2, MAX_CLUSTERS)


def _check_range(method: Any, counts: range) -> None:
    if not isinstance(method, Named) or not METHODS[method.name].adapter.startswith("automatic"):
        raise InputError(f"This method cannot compare numbers of clusters. Give {option('n_clusters')} one number.")
    if not 1 <= len(counts) <= _MOST_COMPARED:
        raise InputError(
            f"The range of {option('n_clusters')} holds {len(counts):,} numbers. Give 1 to {_MOST_COMPARED} of them."
        )
    for count in counts:
        _check_count(count)


@dataclass(frozen=True)
class Clustering:
    """Clusters, given or found, and whatever their method has to say.

    Attributes
    ----------
    labels : Labels
    origin : str
        Words that follow "3 clusters", such as ``"by k-means"``.
    model : object
        The fitted estimator.
    rules : RuleSet or None
        The method's own rules, in the table's units.
    structure : Structure or None
        The evidence for the number of clusters.
    solutions : tuple of tuple of Rule
        Boxes that are each counted on their own, and any other sets of them that are as good.
    candidates : tuple of Candidate
        The best few clusterings that were weighed, or one for each count of a range. The chosen one is the first.
    assign : callable or None
        Gives the rows of any further table their clusters, numbered as ``labels`` are.
    overlaps : ndarray of shape (n_clusters, n_clusters) or None
        How many rows of each cluster the clusterings of resamples put in each. A resample's cluster counts as the one
        that most of its rows come from.
    """

    labels: Labels
    origin: str
    model: Any = None
    rules: RuleSet | None = None
    notes: tuple[Note, ...] = ()
    structure: Structure | None = None
    solutions: tuple[tuple[Rule, ...], ...] = ()
    candidates: tuple[Candidate, ...] = ()
    assign: Callable[[Table], Indices] | None = None
    overlaps: Floats | None = None

    @property
    def assigner(self) -> Callable[[Table], Indices] | None:
        """``assign``, or else the method's own rules in its place."""
        rules, classes = self.rules, self.labels.classes
        if self.assign or rules is None:
            return self.assign
        return partial(answer_codes, rules, classes)

    @classmethod
    def found(
        cls,
        request: Request,
        name: str,
        model: Any,
        labels: Indices,
        *,
        rules: RuleSet | None = None,
        notes: tuple[Note, ...] = (),
        structure: Structure | None = None,
        if_too_few: str = "other settings",
        if_too_many: str = "other settings",
    ) -> Self:
        """Check what a method found, and number the clusters by falling size. Negative ``labels`` are noise."""
        labels, subject = np.maximum(labels, -1), name[0].upper() + name[1:]
        count, has_noise = len(np.unique(labels[labels >= 0])), bool(labels.min() < 0)
        if count + has_noise < 2:
            raise InputError(
                f"{subject} found no separate clusters in this table. Try {if_too_few}, or another method."
            )
        if count > MAX_CLUSTERS:
            raise InputError(
                f"{subject} found {count:,} clusters, and the limit is {MAX_CLUSTERS:,}. Try {if_too_many}."
            )
        if request.n_clusters not in (None, count):
            notes += (Note("other_count", {"method": subject, "found": count, "asked": request.n_clusters}),)
        # A leaf for one of the user's centres may have no rows, and needs a number all the same.
        leaves = np.unique(np.array([rule.outcome for rule in rules or ()], np.intp))
        numbers = numbers_by_size(np.append(labels, leaves))
        if rules is not None:
            rules = relabel(rules, dict(enumerate(numbers.tolist())))
            notes += (Note("rules_define_clusters"),)
        classes = (*range(count), -1) if has_noise else tuple(range(count))
        return cls(
            Labels(classes, np.where(labels < 0, count, numbers[labels])), f"by {name}", model, rules, notes, structure
        )


def numbers_by_size(labels: Indices) -> Indices:
    """The new number of each cluster ``0..k-1``, the largest first. A last entry keeps noise at -1."""
    sizes = np.bincount(labels[labels >= 0])
    return np.append(np.argsort(np.argsort(-sizes, kind="stable")), -1)
