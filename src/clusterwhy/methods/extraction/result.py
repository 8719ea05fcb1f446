"""Rules that imitate a model, with how well they do so."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ...analysis.audit_result import Audit
from ...data.labels import Label, Labels
from ...data.table import Table
from ...data.target import Target
from ...models.ruleset import RuleSet
from ...models.wording import outcome_words
from ...support.arrays import Floats, Indices
from ...support.writing import PathLike


class Agreement(Struct, frozen=True):
    """The share of some rows that rules answer as a model does or, for numbers, their R2.

    Attributes
    ----------
    fidelity, accuracy
        Against the model, and against the truth if that was given.
    baseline
        The fidelity of always giving the same answer.
    n_rows, is_held_out
        The rows that were measured, and whether the search never saw them.
    """

    fidelity: float
    accuracy: float | None
    baseline: float
    n_rows: int
    is_held_out: bool

    @classmethod
    def on_fitted(cls, rules: RuleSet, table: Table, target: Target, truth: Target | None) -> Self:
        """For rules that are counted on these rows."""
        if target.is_numeric:
            fidelity, baseline = _score(rules, table, target), 0.0
        else:
            fidelity = sum(rule.n_right or 0 for rule in rules) / len(table)
            baseline = int(np.bincount(target.values).max()) / len(table)
        accuracy = _score(rules, table, truth) if truth else None
        return cls(fidelity, accuracy, baseline, len(table), is_held_out=False)

    @classmethod
    def on_held_out(cls, rules: RuleSet, table: Table, target: Target, truth: Target | None, baseline: float) -> Self:
        fidelity, accuracy = _score(rules, table, target), _score(rules, table, truth) if truth else None
        return cls(fidelity, accuracy, baseline, len(table), is_held_out=True)


def _score(rules: RuleSet, table: Table, target: Target) -> float:
    if target.is_numeric and len(table) == 1:  # One row has no variance to explain.
        return float(rules.predict(table)[0] == target.values[0])
    return float(rules.score(table, target.to_array()))


class Extracted(RuleSet, frozen=True, eq=False):
    """A :class:`RuleSet` that imitates a model, and that also tells how well.

    It prints with each rule's rows, its fidelity and any audit. Comparing and saving look at the rules alone.

    Attributes
    ----------
    n_queries : int
        The rows that the model was asked about.
    audit : Audit or None
        How the rules treat the groups of the protected columns, if there are any.
    agreement : Agreement
        The ``fidelity`` and any ``accuracy``, and whether their rows were held out.
    """

    n_queries: int = 0
    audit: Audit | None = None
    agreement: Agreement = Agreement(math.nan, None, math.nan, n_rows=0, is_held_out=False)

    @property
    def plain(self) -> RuleSet:
        """The rules alone."""
        return RuleSet(self.rules, self.task, self.target, self.tree)

    def rename(self, names: Mapping[Any, str]) -> RuleSet:
        renamed = super().rename(names)
        if self.audit is None:
            return renamed
        pairs = zip(self, renamed, strict=True)
        words = {outcome_words(old.outcome, self.task): outcome_words(new.outcome, self.task) for old, new in pairs}
        outcomes = tuple(words.get(outcome, outcome) for outcome in self.audit.outcomes)
        return replace(renamed, audit=replace(self.audit, outcomes=outcomes))

    def __repr__(self) -> str:
        from ...report.extraction import extracted_text

        return extracted_text(self)

    def __eq__(self, other: object) -> bool:
        return self.plain == (other.plain if isinstance(other, Extracted) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.plain)

    # Counts of other rows do not go with the figures of these.

    def counted(self, table: Table, labels: Labels | None = None, weights: Floats | None = None) -> RuleSet:
        return self.plain.counted(table, labels, weights)

    def tallied(self, tally: Indices, classes: Sequence[Label], weighted: Floats | None = None) -> RuleSet:
        return self.plain.tallied(tally, classes, weighted)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        self.plain.save(path, overwrite=overwrite)
