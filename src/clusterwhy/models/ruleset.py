"""The ordered list of rules that every method ends in."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from msgspec.structs import force_setattr, replace

from ..data.column import Column
from ..data.labels import Label, Labels, is_noise, label_array
from ..data.table import Table
from ..data.target import Task
from ..support.arrays import Floats, Indices, Mask, Values, cross_counts, cross_weights
from ..support.errors import unknown
from ..support.progress import stage
from .conditions import columns_of
from .matching import Matcher
from .model import Model, open_path
from .novelty import read_new_rows
from .rule import Leaf, Linear, Node, Outcome, Rule, Split

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .reasons import Change, Reason
    from .scores import Score


class RuleSet(Model, frozen=True, tag="RuleSet", dict=True):
    """Ordered rules: the first that matches gives the answer, and the last matches every row.

    Parameters
    ----------
    rules : tuple of Rule
        Also reached by indexing and iterating.
    task : {"cluster", "label", "number"}, default="cluster"
        What the outcomes are. Only among clusters does a negative label mean noise.
    target : str, default="cluster"
        A name for the answer, used by ``apply`` and the exports.
    tree : Split or Leaf, optional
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
    def n_comparisons(self) -> int:
        """The size of the rules: each bound, listed category and test for a missing value counts as one."""
        return sum(rule.n_comparisons for rule in self)

    def fired(self, X: Any) -> Indices:
        """Find the rule that answers each row.

        Parameters
        ----------
        X : table
            A file's path, a data frame, an array, or a mapping of column names to one row's values or to columns.

        Returns
        -------
        ndarray of int
            Each row's index into the rules.
        """
        return self._matcher.fired(open_path(X))

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.rules, self.inputs)

    @cached_property
    def _constants(self) -> Values | None:
        """Each rule's outcome, unless one is a formula."""
        outcomes = [rule.outcome for rule in self]
        if any(isinstance(outcome, Linear) for outcome in outcomes):
            return None
        return np.array(outcomes, float) if self.task == "number" else label_array(outcomes)

    def predict(self, X: Any) -> Values:
        """Answer each row. Columns are found by name, and read as they were in fitting.

        Parameters
        ----------
        X : table
            A file's path, a data frame, an array, or a mapping of column names to one row's values or to columns.

        Returns
        -------
        ndarray
            Each row's outcome. A formula is worked out.
        """
        if self._constants is not None:
            return self._constants.take(self.fired(X))
        table = read_new_rows(open_path(X), self.inputs, self)
        fired = self.fired(table)
        answers = np.array([np.nan if isinstance(r.outcome, Linear) else r.outcome for r in self], float)[fired]
        for index, rule in enumerate(self):
            if isinstance(rule.outcome, Linear):
                rows = np.flatnonzero(fired == index)
                answers[rows] = rule.outcome.evaluate(table.select(t.column for t in rule.outcome.terms).take(rows))
        return answers

    def counted(self, table: Table, labels: Labels | None = None, weights: Floats | None = None) -> "RuleSet":
        """Take the rules' counts on rows that are already read.

        Parameters
        ----------
        table : Table
            The rows.
        labels : Labels, optional
            Their true outcomes. Without them only ``n_rows`` is counted.
        weights : ndarray of shape (n_rows,), optional
            Their weights, by which each rule's precision and recall are then taken.

        Returns
        -------
        RuleSet
            The same rules with new counts.
        """
        fired = self.fired(table)
        if labels is None:
            sizes = np.bincount(fired, minlength=len(self)).tolist()
            rules = tuple(Rule(rule.conditions, rule.outcome, size) for rule, size in zip(self, sizes, strict=True))
            return replace(self, rules=rules)
        tally = cross_counts(fired, labels.codes, len(self), len(labels.classes))
        return self.tallied(
            tally, labels.classes, cross_weights(fired, labels.codes, len(self), len(labels.classes), weights)
        )

    def tallied(self, tally: Indices, classes: Sequence[Label], weighted: Floats | None = None) -> "RuleSet":
        """Take the rules' counts from a tally.

        Parameters
        ----------
        tally : ndarray of shape (n_rules, n_classes)
            The rows of each class that each rule answers.
        classes : sequence
            The label of each column of ``tally``.
        weighted : ndarray of shape (n_rules, n_classes), optional
            The weight of the same rows.

        Returns
        -------
        RuleSet
            The same rules with new counts.
        """
        rules = []
        for at, rule in enumerate(self):
            is_outcome = np.array([label == rule.outcome for label in classes])
            weights = None if weighted is None else _rule_totals(weighted, at, is_outcome)
            rules.append(Rule(rule.conditions, rule.outcome, *_rule_totals(tally, at, is_outcome), weights))
        return replace(self, rules=tuple(rules))

    def rename(self, names: Mapping[Any, str]) -> "RuleSet":
        """Give the outcomes names.

        Parameters
        ----------
        names : mapping
            The new name for each of some outcomes.

        Returns
        -------
        RuleSet
            The same rules with text outcomes: these names, and the other labels as they print.
        """
        outcomes = [rule.outcome for rule in self]
        if unknown_labels := [label for label in names if label not in outcomes]:
            raise unknown("outcome", unknown_labels[0], outcomes)

        noise = {label: "noise" for label in outcomes if self.task == "cluster" and is_noise(label)}
        return relabel(self, {label: str(names.get(label, noise.get(label, label))) for label in outcomes})

    def score(self, X: Any, y: Any, metric: str | None = None) -> "Score | Values":
        """Score the answers on some rows.

        Parameters
        ----------
        X : table
            A data frame, an array, or a mapping of column names to one row's values or to columns.
        y : array-like, model or callable
            A model or function, or the labels of the clustering that the rules explain, gives *fidelity*.
            Any other array holds true targets, and gives *accuracy*.
        metric : str, optional
            For clusters and labels: ``accuracy`` (the default), ``f1`` (weighted by support), ``confusion``,
            ``adjusted_rand``, ``adjusted_mutual_info``, ``v_measure`` or ``fowlkes_mallows``.
            For numbers: ``r2`` (the default), ``mae`` or ``mse``.

        Returns
        -------
        Score or ndarray
            A float that says what it measures. ``confusion`` gives a matrix, with the sorted labels of ``y`` as rows.
        """
        from .scores import score

        return score(self, X, y, metric)

    def why(self, row: Any) -> "Reason":
        """Explain the answer for one row.

        Parameters
        ----------
        row : mapping, sequence or table of one row
            The row's values, by column name or in the order of the fitted table.

        Returns
        -------
        Reason
            The rule that answers the row, and the earlier rules that it escaped.
        """
        from .reasons import why

        return why(self, row)

    def why_not(self, row: Any, outcome: Label) -> "Change":
        """Find the smallest change that would give one row another outcome.

        Parameters
        ----------
        row : mapping, sequence or table of one row
            The row's values, by column name or in the order of the fitted table.
        outcome : int, float, bool or str
            The outcome wanted, or its printed form.

        Returns
        -------
        Change
            The change of fewest columns, and then of least distance.
        """
        from .reasons import why_not

        return why_not(self, row, outcome)

    def plot(
        self, X: Any, labels: Any = None, x: str | None = None, y: str | None = None, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw the answers over two columns, with any others held at their median or commonest value.

        Parameters
        ----------
        X : table
            A data frame, an array, or a mapping of column names to one row's values or to columns.
        labels : array-like, optional
            What to colour the rows by. By default the rules' answers.
        x, y : str, optional
            The columns on the axes. By default they are chosen from the rules.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.
        """
        from ..report.plots.rules import plot_regions

        return plot_regions(self, X, labels, x, y, ax)

    @stage("Writing the program")
    def to_asp(self, rows: Any = None) -> str:
        """Write the rules as an answer set program for clingo.

        Parameters
        ----------
        rows : table, optional
            Rows to write as facts, counted from 0.

        Returns
        -------
        str
            A program whose one answer set has ``answer(Row, Outcome)`` for each row.
        """
        from ..export.asp import to_asp

        return to_asp(self, rows)

    @stage("Writing the theory")
    def to_prolog(self, rows: Any = None) -> str:
        """Write the rules as an ISO Prolog theory.

        Parameters
        ----------
        rows : table, optional
            Rows to write as facts, counted from 0.

        Returns
        -------
        str
            One clause for each rule and, with ``rows``, the predicate ``answer(Row, Out)``.
        """
        from ..export.prolog import to_prolog

        return to_prolog(self, rows)

    @stage("Writing the ontology")
    def to_owl(
        self,
        rows: Any = None,
        *,
        base_iri: str = "urn:clusterwhy:rules#",
        class_name: str = "Row",
        target: str | None = None,
        format: Literal["xml", "turtle"] = "xml",
        max_rules: int = 10_000,
    ) -> str:
        """Write the rules as an OWL ontology with SWRL rules.

        Parameters
        ----------
        rows : table, optional
            Rows to write as individuals, with all their columns.
        base_iri : str, default="urn:clusterwhy:rules#"
            What every name starts with.
        class_name : str, default="Row"
            The class of the rows.
        target : str, optional
            The property for the answer. By default the rules' target, after ``predicted`` if a column has that name.
        format : {"xml", "turtle"}, default="xml"
            RDF/XML or Turtle.
        max_rules : int, default=10_000
            The most SWRL rules to write. To need more is an error.

        Returns
        -------
        str
            An ontology in which a reasoner gives each individual the answer of :meth:`predict`.
        """
        from ..export.owl import to_owl

        return to_owl(
            self, rows, base_iri=base_iri, class_name=class_name, target=target, format=format, max_rules=max_rules
        )


Sequence.register(RuleSet)


def _rule_totals(tally: Indices | Floats, at: int, is_outcome: Mask) -> tuple[Any, Any, Any]:
    """What one rule answers, how much of that has its outcome, and all that has."""
    return tally[at].sum(), tally[at, is_outcome].sum(), tally[:, is_outcome].sum()


def relabel(rules: RuleSet, mapping: Mapping[Any, Outcome]) -> RuleSet:
    """The same rules, counts and tree with new outcomes. An outcome that ``mapping`` lacks stays as it is."""

    def relabel_node(node: Node) -> Node:
        if isinstance(node, Leaf):
            return Leaf(mapping.get(node.outcome, node.outcome))
        return Split(node.conditions, relabel_node(node.yes), relabel_node(node.no))

    relabelled = tuple(replace(rule, outcome=mapping.get(rule.outcome, rule.outcome)) for rule in rules)
    return replace(rules, rules=relabelled, tree=relabel_node(rules.tree) if rules.tree else None)
