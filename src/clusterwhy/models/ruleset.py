"""The ordered list of rules that every method ends in."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import force_setattr, replace

from ..data.column import Column
from ..data.labels import Label, Labels, is_noise, label_array
from ..data.loading import read_columns
from ..data.table import Table
from ..data.target import Task
from ..support.arrays import Indices, Values, cross_counts
from ..support.errors import unknown
from ..support.writing import PathLike
from .conditions import Printable, columns_of
from .matching import Matcher
from .rule import Leaf, Linear, Node, Outcome, Rule, Split

if TYPE_CHECKING:
    import narwhals as nw

    from ..export.sql import Dialect
    from .reasons import Change, Reason
    from .scores import Score


class RuleSet(Printable, frozen=True, tag="RuleSet", dict=True):
    """Ordered rules: the first that matches gives the answer, and the last matches every row.

    Attributes
    ----------
    rules
        Also reached by indexing and iterating.
    task
        What the outcomes are. Only among clusters does a negative label mean noise.
    target
        A name for the answer, used by ``apply`` and the exports.
    tree
        The tree that the rules were read from, if any. Its leaves, ``yes`` before ``no``, are the rules in order.
    """

    rules: tuple[Rule, ...]
    task: Task = "cluster"
    target: str = "cluster"
    tree: Node | None = None

    def __post_init__(self) -> None:
        force_setattr(self, "rules", tuple(self.rules))
        if not self.rules or self.rules[-1].conditions or not all(rule.conditions for rule in self.rules[:-1]):
            raise ValueError("the last rule, and no other, must be without conditions")
        kinds = {type(rule.outcome) for rule in self.rules}
        if not (kinds <= {int, float, Linear} if self.task == "number" else len(kinds) == 1 and Linear not in kinds):
            raise ValueError(f"the outcomes are not all of one type that suits the task {self.task!r}")

    def __len__(self) -> int:
        return len(self.rules)

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    def __getitem__(self, index: Any) -> Any:
        return self.rules[index]

    @cached_property
    def inputs(self) -> tuple[Column, ...]:
        """Each column that a condition or a formula uses, with how it is read, in the order of the fitted table."""
        tested = columns_of(condition for rule in self for condition in rule.conditions)
        terms = [term.column for rule in self if isinstance(rule.outcome, Linear) for term in rule.outcome.terms]
        return tuple(sorted({column.name: column for column in (*tested, *terms)}.values(), key=lambda c: c.position))

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.inputs)

    @property
    def n_comparisons(self) -> int:
        return sum(rule.n_comparisons for rule in self)

    def fired(self, X: Any) -> Indices:
        """The index of the rule that answers each row."""
        return self._matcher.fired(X)

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher([rule.conditions for rule in self.rules[:-1]], self.inputs)

    @cached_property
    def _constants(self) -> Values | None:
        """Each rule's outcome, unless one is a formula."""
        outcomes = [rule.outcome for rule in self]
        if any(isinstance(outcome, Linear) for outcome in outcomes):
            return None
        return np.array(outcomes, float) if self.task == "number" else label_array(outcomes)

    def predict(self, X: Any) -> Values:
        """The outcome for each row. Columns are found by name, and read as they were in fitting."""
        if self._constants is not None:
            return self._constants.take(self.fired(X))
        table = read_columns(X, self.inputs)
        fired = self.fired(table)
        answers = np.array([np.nan if isinstance(r.outcome, Linear) else r.outcome for r in self], float)[fired]
        for index, rule in enumerate(self):
            if isinstance(rule.outcome, Linear):
                rows = np.flatnonzero(fired == index)
                answers[rows] = rule.outcome.evaluate(table.select(t.column for t in rule.outcome.terms).take(rows))
        return answers

    def counted(self, table: Table, labels: Labels | None = None) -> "RuleSet":
        """The same rules with their counts taken on these rows."""
        fired = self.fired(table)
        if labels is None:
            sizes = np.bincount(fired, minlength=len(self)).tolist()
            return replace(
                self, rules=tuple(Rule(r.conditions, r.outcome, n) for r, n in zip(self, sizes, strict=True))
            )
        tally = cross_counts(fired, labels.codes, len(self), len(labels.classes))
        return self.tallied(tally, labels.classes)

    def tallied(self, tally: Indices, classes: Sequence[Label]) -> "RuleSet":
        """The same rules with the counts of ``tally``, which has a row for each rule and a column for each class."""
        rules = []
        for rule, counts in zip(self, tally, strict=True):
            is_outcome = np.array([label == rule.outcome for label in classes])
            right, total = counts[is_outcome].sum(), int(tally[:, is_outcome].sum())
            rules.append(Rule(rule.conditions, rule.outcome, counts.sum(), right, total))
        return replace(self, rules=tuple(rules))

    def rename(self, names: Mapping[Any, str]) -> "RuleSet":
        """The same rules with text outcomes: these names, and the other labels as they print."""
        outcomes = [rule.outcome for rule in self]
        if strangers := [label for label in names if label not in outcomes]:
            raise unknown("outcome", strangers[0], outcomes)

        noise = {label: "noise" for label in outcomes if self.task == "cluster" and is_noise(label)}
        return relabel(self, {label: str(names.get(label, noise.get(label, label))) for label in outcomes})

    def score(self, X: Any, y: Any, metric: str | None = None) -> "Score | Values":
        """A score on these rows: see :func:`clusterwhy.models.scores.score`."""
        from .scores import score

        return score(self, X, y, metric)

    def why(self, row: Any) -> "Reason":
        """The rule that answers one row, and the earlier rules that the row escaped."""
        from .reasons import why

        return why(self, row)

    def why_not(self, row: Any, outcome: Label) -> "Change":
        """The smallest change to one row that would give it ``outcome``."""
        from .reasons import why_not

        return why_not(self, row, outcome)

    def plot(self, X: Any, labels: Any = None, x: str | None = None, y: str | None = None, ax: Any = None) -> Any:
        """The answers over two columns: see :func:`clusterwhy.report.plots.rules.plot_regions`."""
        from ..report.plots.rules import plot_regions

        return plot_regions(self, X, labels, x, y, ax)

    def to_sql(self, dialect: "Dialect" = "duckdb") -> str:
        """One CASE expression that gives the same answers as :meth:`predict`."""
        from ..export.sql import to_sql

        return to_sql(self, dialect)

    def to_asp(self, rows: Any = None) -> str:
        """An answer set program for clingo, followed by the facts of ``rows`` if given."""
        from ..export.asp import to_asp

        return to_asp(self, rows)

    def to_prolog(self, rows: Any = None) -> str:
        """A Prolog theory with one clause for each rule, followed by the facts of ``rows`` if given."""
        from ..export.prolog import to_prolog

        return to_prolog(self, rows)

    def to_owl(self, rows: Any = None, **options: Any) -> str:
        """An ontology with SWRL rules: see :func:`clusterwhy.export.owl.to_owl`."""
        from ..export.owl import to_owl

        return to_owl(self, rows, **options)

    def to_python(self) -> str:
        """The source of a function ``predict(row)`` that needs only the standard library."""
        from ..export.python import to_python

        return to_python(self)

    def to_narwhals(self) -> "nw.Expr":
        """An expression that narwhals runs on any data frame whose columns have the types seen in fitting."""
        from .expression import to_narwhals

        return to_narwhals(self)

    def apply(self, table: Any, output: PathLike | None = None, **options: Any) -> Any:
        """The table with the answers as one more column: see :func:`clusterwhy.models.applying.apply`."""
        from .applying import apply

        return apply(self, table, output, **options)

    def save(self, path: PathLike) -> None:
        """Write the rules as JSON, for :func:`clusterwhy.load`."""
        from ..explanation.storage import save

        save(self, path)


Sequence.register(RuleSet)


def relabel(rules: RuleSet, mapping: Mapping[Any, Outcome]) -> RuleSet:
    """The same rules, counts and tree with new outcomes. An outcome that ``mapping`` lacks stays as it is."""

    def relabel_node(node: Node) -> Node:
        if isinstance(node, Leaf):
            return Leaf(mapping.get(node.outcome, node.outcome))
        return Split(node.conditions, relabel_node(node.yes), relabel_node(node.no))

    relabelled = tuple(replace(rule, outcome=mapping.get(rule.outcome, rule.outcome)) for rule in rules)
    return replace(rules, rules=relabelled, tree=relabel_node(rules.tree) if rules.tree else None)
