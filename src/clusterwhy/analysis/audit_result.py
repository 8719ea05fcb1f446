"""What an audit of protected columns found."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from msgspec import Struct, to_builtins

from ..data.column import FEWEST_ROWS

if TYPE_CHECKING:
    import polars as pl

Answerer = Literal["truth", "model", "rules"]

# Cohen's thresholds for a medium and a large association.
STANDS_IN, STRONGLY = 0.3, 0.5


class Average(Struct, frozen=True):
    """A rate or a mean, and the number of rows that it is taken over."""

    value: float
    n_rows: int


class Errors(Struct, frozen=True):
    """How a group's answers differ from the truth. A figure is None if it would rest on fewer than five rows.

    Attributes
    ----------
    error_rate
        For labels, the share of wrong answers.
    false_positive_rate, false_negative_rate
        For each of ``Audit.outcomes``: the share that get it among the rows whose truth is another, and the share that
        get another among the rows whose truth it is.
    mean_error, mean_absolute_error
        For numbers, of the answer less the truth.
    """

    error_rate: Average | None = None
    false_positive_rate: tuple[Average | None, ...] = ()
    false_negative_rate: tuple[Average | None, ...] = ()
    mean_error: Average | None = None
    mean_absolute_error: Average | None = None


class Group(Struct, frozen=True):
    """The rows with one value, or one range of values, of a protected column.

    Attributes
    ----------
    by_rule, by_outcome
        The share of the group's rows that each rule answers, and that gets each of ``Audit.outcomes``.
    mean
        The group's mean answer, where the rules answer numbers.
    model_by_outcome, model_mean, fidelity
        The same for the model that the rules imitate, if its answers were given, and how well they do so for this
        group: the share of equal answers, or for numbers the mean absolute difference.
    true_by_outcome, true_mean, errors, model_errors
        The same for the truth, if it was given, and the errors of the rules and of the model against it.
    """

    name: str
    n_rows: int
    by_rule: tuple[float, ...]
    by_outcome: tuple[float, ...]
    mean: float | None = None
    model_by_outcome: tuple[float, ...] = ()
    model_mean: float | None = None
    fidelity: float | None = None
    true_by_outcome: tuple[float, ...] = ()
    true_mean: float | None = None
    errors: Errors | None = None
    model_errors: Errors | None = None


class Measure(NamedTuple):
    """One figure, such as the model's false positive rate for an outcome, in each group of a protected column."""

    of: Answerer
    name: str
    outcome: str | None
    by_group: tuple[Average | None, ...]

    @property
    def ratios(self) -> tuple[float | None, ...]:
        """Each group's figure over the highest. Groups of fewer than five rows take no part, nor do signed figures."""
        values = [one.value if one and one.n_rows >= FEWEST_ROWS else None for one in self.by_group]
        known = [value for value in values if value is not None]
        if len(known) < 2 or self.name == "mean_error" or min(known) < 0 or not max(known):
            return (None,) * len(values)
        return tuple(None if value is None else value / max(known) for value in values)

    @property
    def ratio(self) -> float | None:
        """The lowest group's figure over the highest's."""
        return min((ratio for ratio in self.ratios if ratio is not None), default=None)


class Proxy(Struct, frozen=True):
    """A column of the rules, and how much it gives the groups away: Cramér's V, from 0 (nothing) to 1 (all)."""

    column: str
    strength: float

    @property
    def stands_in(self) -> bool:
        return self.strength >= STANDS_IN


class ProtectedColumn(Struct, frozen=True):
    """One protected column's groups, and every column of the rules as a proxy for it, strongest first.

    ``influence`` is what changing this column alone does to the model, if it could be asked: the share of answers that
    change, or for numbers the mean absolute change.
    """

    name: str
    groups: tuple[Group, ...]
    proxies: tuple[Proxy, ...]
    influence: float | None = None

    @property
    def verdict(self) -> str:
        """One sentence on the columns that stand in for this one."""
        from ..report.audit import proxy_verdict

        return proxy_verdict(self)


class Audit(Struct, frozen=True):
    """The result of :func:`audit`. ``outcomes`` is empty where the rules answer numbers."""

    outcomes: tuple[str, ...]
    columns: tuple[ProtectedColumn, ...]

    def __repr__(self) -> str:
        from ..report.audit import audit_text

        return audit_text(self)

    def measures(self, column: ProtectedColumn) -> list[Measure]:
        """List the figures in which the groups of a protected column can be compared.

        Parameters
        ----------
        column : ProtectedColumn
            One of ``columns``.

        Returns
        -------
        list of Measure
            The share of each outcome or the mean answer, and then any errors.
        """
        by_group = [dict(_figures(group, self.outcomes)) for group in column.groups]
        fullest = max(by_group, key=len)  # A group of a few rows has no figures of the truth.
        return [Measure(*key, by_group=tuple(figures.get(key) for figures in by_group)) for key in fullest]

    def table(self) -> "pl.DataFrame":
        """Give each measure of each group as a row.

        Returns
        -------
        polars.DataFrame
            It has ``column``, ``group``, ``of`` (``"rules"``, ``"model"`` or ``"truth"``), ``measure``, ``outcome``,
            ``value``, the ``rows`` that it is taken over, and its ``ratio`` to the highest group's.
        """
        import polars as pl

        words = dict.fromkeys(("column", "group", "of", "measure", "outcome"), str)
        return pl.DataFrame(list(self._rows()), {**words, "value": float, "rows": int, "ratio": float})

    def to_dict(self) -> dict[str, Any]:
        """Give the audit as JSON values.

        Returns
        -------
        dict
            The fields, and under ``measures`` the rows of :meth:`table`.
        """
        return {**to_builtins(self), "measures": list(self._rows())}

    def _rows(self) -> Iterator[dict[str, Any]]:
        for column in self.columns:
            for measure in self.measures(column):
                what = {"of": measure.of, "measure": measure.name, "outcome": measure.outcome}
                for group, figure, ratio in zip(column.groups, measure.by_group, measure.ratios, strict=True):
                    if figure:
                        figures = {"value": figure.value, "rows": figure.n_rows, "ratio": ratio}
                        yield {"column": column.name, "group": group.name, **what, **figures}


def _figures(
    group: Group, outcomes: Sequence[str]
) -> Iterator[tuple[tuple[Answerer, str, str | None], Average | None]]:
    """A group's part in each :class:`Measure`."""
    answers: dict[Answerer, tuple[tuple[float, ...], float | None]] = {
        "truth": (group.true_by_outcome, group.true_mean),
        "model": (group.model_by_outcome, group.model_mean),
        "rules": (group.by_outcome, group.mean),
    }
    errors: dict[Answerer, Errors | None] = {"model": group.model_errors, "rules": group.errors}
    for of, (shares, mean) in answers.items():
        for outcome, share in zip(outcomes, shares, strict=False):
            yield (of, "share", outcome), Average(share, group.n_rows)
        if mean is not None:
            yield (of, "mean", None), Average(mean, group.n_rows)
    for of, found in errors.items():
        if found and outcomes:
            yield (of, "error_rate", None), found.error_rate
            rates = zip(outcomes, found.false_positive_rate, found.false_negative_rate, strict=False)
            for outcome, false_positives, false_negatives in rates:
                yield (of, "false_positive_rate", outcome), false_positives
                yield (of, "false_negative_rate", outcome), false_negatives
        elif found:
            yield (of, "mean_error", None), found.mean_error
            yield (of, "mean_absolute_error", None), found.mean_absolute_error
