"""What a check of new data found."""

import math
from typing import Any, Self

from msgspec import Struct

from ..data.labels import Label
from ..models.novelty import Renaming
from ..models.rule import Rule

# The least Cohen's h that matters: 50% to 55%, 10% to 13%, or none to 0.25%.
_LEAST_SIZE = 0.1
# Many shares are compared at once, so each must be well beyond chance.
_STANDARD_ERRORS = 4


class Shift(Struct, frozen=True):
    """A share ``before`` and ``now``, and the numbers of rows that they are shares of."""

    before: float
    now: float
    n_before: int
    n_now: int

    @classmethod
    def of(cls, before: float, n_before: float, now: float, n_now: float) -> Self:
        """Weighted rows come as the equal rows that they are worth, which need not be whole."""
        before, now = (min(float(part / (whole or 1)), 1.0) for part, whole in ((before, n_before), (now, n_now)))
        return cls(before, now, math.ceil(n_before), math.ceil(n_now))

    @property
    def size(self) -> float:
        """Cohen's h, on whose scale chance moves small and large shares equally."""
        return 2 * abs(math.asin(math.sqrt(self.now)) - math.asin(math.sqrt(self.before)))

    @property
    def is_beyond_chance(self) -> bool:
        # Anscombe's correction, without which a share of zero among a few rows would look certain.
        ends = [(self.before, self.n_before), (self.now, self.n_now)]
        before, now = (2 * math.asin(math.sqrt((share * n + 0.375) / (n + 0.75))) for share, n in ends)
        error = math.sqrt(sum(1 / (n + 0.5) for _, n in ends))
        return abs(now - before) > _STANDARD_ERRORS * error

    @property
    def matters(self) -> bool:
        return self.size >= _LEAST_SIZE and self.is_beyond_chance

    @property
    def has_fallen(self) -> bool:
        return self.matters and self.now < self.before

    def to_dict(self) -> dict[str, float | None]:
        return {"before": self.before if self.n_before else None, "now": self.now if self.n_now else None}


class ClusterDrift(Struct, frozen=True):
    """The rows that the rules give one cluster."""

    label: Any
    n_rows: int
    share: Shift

    @property
    def drifted(self) -> bool:
        """A small cluster also counts if it has halved or doubled."""
        low, high = sorted((self.share.before, self.share.now))
        return self.share.matters or (high >= 2 * low and self.share.is_beyond_chance)


class ColumnDrift(Struct, frozen=True):
    """A column's largest change: a test in words, and the share of rows that pass it.

    Attributes
    ----------
    new_categories
        The commonest of the categories that the fitted rows did not have.
    has_moved_on
        The column's dates are later than they were, which is no drift.
    above
        Where ``test`` is an upper bound that fewer rows now meet: the test of the other side, and its share.
    """

    name: str
    test: str
    share: Shift
    new_categories: tuple[str, ...] = ()
    has_moved_on: bool = False
    above: tuple[str, Shift] | None = None

    @property
    def shown(self) -> tuple[str, Shift]:
        """The test and its share. For a number it is the side that rows have moved to."""
        return self.above or (self.test, self.share)

    @property
    def drifted(self) -> bool:
        return self.share.matters


class RuleDrift(Struct, frozen=True):
    """The new rows that a rule answers, and how often it is right."""

    rule: Rule
    n_rows: int
    right: Shift

    @property
    def drifted(self) -> bool:
        return self.right.has_fallen


class Move(Struct, frozen=True):
    """Rows that the rules put in ``source``, and whose fresh ``label`` continues ``target`` (None: no old cluster).

    ``share`` is their share of ``source``. Before, it is the rules' own error.
    """

    source: Any
    target: Any
    label: Label
    n_rows: int
    share: Shift


class Drift(Struct, frozen=True):
    """How a new table differs from the fitted one. ``fidelity`` to ``moves`` need fresh labels.

    Attributes
    ----------
    clusters
        Each cluster's share of the rows, as the rules assign them both before and now.
    columns
        Each column that was used or profiled, the most changed first.
    fidelity
        The share of labelled rows that the rules get right. Before, it is that of the fitted rows, not held-out ones.
    rules
        The same for each rule.
    matches
        Each fresh label, and the old cluster that it continues, or None.
    moves
        Where the rules and the fresh labels disagree, the largest group first.
    absent, added
        The columns outside the rules that the new table lacks, and those that only it has.
    renamings
        The columns of the rules whose categories seem to have new names. While there are any, the answers are wrong.
    by_scorecard
        A scorecard gave the clusters, so there are no ``rules``.
    was_weighted, is_weighted
        Whether the shares of the fitted rows, and of the new ones, are weighted.
    """

    n_before: int
    n_rows: int
    clusters: tuple[ClusterDrift, ...]
    columns: tuple[ColumnDrift, ...]
    fidelity: Shift | None = None
    rules: tuple[RuleDrift, ...] = ()
    matches: dict[Label, Any] = {}
    moves: tuple[Move, ...] = ()
    absent: tuple[str, ...] = ()
    by_scorecard: bool = False
    was_weighted: bool = False
    is_weighted: bool = False
    added: tuple[str, ...] = ()
    renamings: tuple[Renaming, ...] = ()

    @property
    def drifted(self) -> bool:
        """Whether anything has changed enough to matter, and by more than chance."""
        parts: tuple[ClusterDrift | ColumnDrift | RuleDrift, ...] = (*self.clusters, *self.columns, *self.rules)
        has_decayed = bool(self.fidelity and self.fidelity.has_fallen)
        return any(part.drifted for part in parts) or has_decayed or bool(self.renamings)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        found: dict[str, Any] = {"rows": self.n_rows, "rows_before": self.n_before, "drifted": self.drifted}
        found["clusters"] = [
            {"label": c.label, "rows": c.n_rows, **c.share.to_dict(), "drifted": c.drifted} for c in self.clusters
        ]
        found["columns"] = [
            {"name": c.name, "test": c.test, **c.share.to_dict(), "drifted": c.drifted}
            | {"new_categories": list(c.new_categories), "moved_on": c.has_moved_on}
            for c in self.columns
        ]
        found |= {"absent": list(self.absent), "added": list(self.added)}
        found["renamings"] = [
            {"column": r.column, "new": r.new, "rows": r.n_rows, "category": r.category} for r in self.renamings
        ]
        if self.was_weighted or self.is_weighted:
            found["weighted"] = {"before": self.was_weighted, "now": self.is_weighted}
        if self.fidelity:
            found["fidelity"] = self.fidelity.to_dict()
            found["rules"] = [
                {"rule": repr(r.rule), "rows": r.n_rows, **r.right.to_dict(), "drifted": r.drifted} for r in self.rules
            ]
            found["matches"] = [{"label": label, "cluster": cluster} for label, cluster in self.matches.items()]
            found["moves"] = [
                {"from": m.source, "to": m.target, "label": m.label, "rows": m.n_rows, **m.share.to_dict()}
                for m in self.moves
            ]
        return found

    def __repr__(self) -> str:
        from ..report.checks import drift_text

        return drift_text(self)
