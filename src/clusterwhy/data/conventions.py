"""Deciding a column's decimal mark or date order, from a survey of all its cells that every engine makes alike."""

import logging
from collections.abc import Sequence
from functools import cached_property
from itertools import islice

import polars as pl
from msgspec.structs import replace

from ..support.arrays import Values
from ..support.errors import InputError
from ..support.notes import Note
from ..support.options import option
from .column import Column, Kind
from .notation import AMBIGUOUS, UNREADABLE, Notation, Survey, sample_text
from .numbers import may_be_lists
from .reading import (
    MOST_UNREADABLE,
    NOTATIONS,
    as_text,
    classify_cells,
    is_written,
    read_cells,
    unreadable_note,
    wrong_kind,
)
from .source import Cells, Source

log = logging.getLogger("clusterwhy")

HEAD_ROWS = 1000  # All that is known of a streamed table's other columns.

# Cells that show a convention are no slips from the first count on if they are over a share of the cells that depend
# on one, and from the second count on in any case.
_SEVERAL, MANY_CELLS = 3, 20
_MOST_OTHER_COLUMNS = 100  # Bounds the work on a wide table.


def summarise_verdicts(
    column: Column, verdicts: pl.Expr, cells: pl.Expr, *, weights: pl.Expr | None = None, prefix: str = ""
) -> list[pl.Expr]:
    """Aggregates that polars can stream, for ``Survey.from_totals``."""
    totals = []
    for verdict in NOTATIONS[column.kind].verdicts.categories:
        has_it = verdicts == verdict
        totals.append((has_it if weights is None else has_it * weights).sum().alias(f"{prefix}#{verdict}"))
        totals.append(pl.when(has_it).then(cells.cast(pl.String)).min().alias(f"{prefix}={verdict}"))
    return totals


def _survey_cells(column: Column, cells: Cells) -> Survey:
    frame = pl.DataFrame({"verdict": classify_cells(column, cells), "cell": as_text(cells)})
    return Survey.from_totals(frame.select(summarise_verdicts(column, pl.col("verdict"), pl.col("cell"))))


def with_shown_convention(column: Column, cells: Cells) -> Column:
    """A column that has no convention, with the only one that these cells show, if any."""
    notation = NOTATIONS[column.kind]
    if getattr(column, notation.parameter):
        return column
    shown = shown_conventions(notation, _survey_cells(column, cells))
    return _with_convention(column, shown[0]) if len(shown) == 1 else column


class Conventions:
    """Decides for the columns of one source. The user's word comes first, and a mixture is an error."""

    def __init__(self, source: Source, *, is_new: bool = False) -> None:
        self.source, self.is_new = source, is_new
        self._shown: dict[Kind, set[str]] = {}

    def impose(self, column: Column) -> Column:
        """The column with the convention that the user gave, if any. Cells are surveyed under this one."""
        given = getattr(self.source, NOTATIONS[column.kind].parameter)
        return _with_convention(column, given) if given else column

    def fit(self, column: Column, cells: Cells) -> Column:
        """A column that is being fitted, with its convention."""
        given = getattr(self.source, NOTATIONS[column.kind].parameter)
        return _with_convention(column, given or self._infer(column, _survey_cells(column, cells)))

    def read(self, column: Column, cells: Cells) -> Values:
        """The values of new cells that are all in memory."""
        if not is_written(column, cells):
            return read_cells(column, cells, from_text=self.source.from_text).values
        imposed = self.impose(column)
        values, unreadable = read_cells(imposed, cells)
        if unreadable.is_empty() and getattr(imposed, NOTATIONS[column.kind].parameter):
            return values  # A survey could change nothing.
        settled = self.settle(column, _survey_cells(imposed, cells), len(cells))
        return values if settled == imposed else read_cells(settled, cells).values

    def settle(self, column: Column, survey: Survey, n_rows: int) -> Column:
        """A fitted column, with the convention for these new rows. Many unreadable cells are an error."""
        notation = NOTATIONS[column.kind]
        stored, given = getattr(column, notation.parameter), getattr(self.source, notation.parameter)
        chosen = given or (
            self._keep_or_switch(column, survey, stored, n_rows) if stored else self._infer(column, survey)
        )
        is_unproven = (
            not stored and not self.source.from_text and survey.counts[AMBIGUOUS] > survey.counts[chosen or ""]
        )
        if chosen and not given and (chosen != (stored or notation.default) or is_unproven):
            facts = {"column": column.name, "parameter": notation.parameter, "value": chosen}
            log.warning(Note("other_convention", facts))
        self._check_unreadable(column, survey, chosen, n_rows)
        return _with_convention(column, chosen)

    def _infer(self, column: Column, survey: Survey) -> str | None:
        """With nothing stored, the column's own cells decide, or else the other columns, or else a safe guess."""
        notation = NOTATIONS[column.kind]
        shown = shown_conventions(notation, survey)
        if len(shown) > 1:
            raise self._mixture(column, survey, self.source.n_rows)
        if shown:
            return shown[0]
        if not survey.counts[AMBIGUOUS]:
            commonest = max(notation.conventions, key=survey.counts.__getitem__)
            return commonest if survey.counts[commonest] else None
        if guess := self._ask_other_columns(column) or notation.guess(survey, self.source):
            return guess
        if self.is_new and notation.default and not self.source.from_text:  # As the rules print their own numbers.
            return notation.default
        example = survey.examples[AMBIGUOUS]
        remedy = self._remedy(notation, notation.conventions)
        raise InputError(f"Column {column.name!r} holds {example!r}, which {notation.doubt}.{remedy}")

    def _keep_or_switch(self, column: Column, survey: Survey, stored: str, n_rows: int) -> str:
        notation = NOTATIONS[column.kind]
        shown = shown_conventions(notation, survey)
        if n_rows == 1:  # A lone row, such as one typed as the rules print, has no other cells to be the odd one among.
            shown = [convention for convention in notation.conventions if survey.counts[convention]]
        rivals = [convention for convention in shown if convention != stored]
        if rivals and survey.counts[stored]:
            raise self._mixture(column, survey, n_rows)
        return rivals[0] if rivals else stored

    def _check_unreadable(self, column: Column, survey: Survey, chosen: str | None, n_rows: int) -> None:
        notation = NOTATIONS[column.kind]
        verdicts = [
            verdict for verdict in (UNREADABLE, *notation.conventions) if verdict != chosen and survey.counts[verdict]
        ]
        if not verdicts:
            return
        count = sum(survey.counts[verdict] for verdict in verdicts)
        examples = pl.Series([survey.examples[verdict] for verdict in verdicts])
        if _are_too_many(count, n_rows):
            workable = [convention for convention in _workable(notation, survey, n_rows) if convention != chosen]
            remedy = "" if verdicts == [UNREADABLE] else self._remedy(notation, workable) or " Write them all one way."
            raise wrong_kind(column, examples, remedy)
        log.warning(unreadable_note(column, examples, count))

    def _mixture(self, column: Column, survey: Survey, n_rows: int) -> InputError:
        notation = NOTATIONS[column.kind]
        first, second = (survey.examples[convention] for convention in notation.conventions)
        cause = f"Column {column.name!r} mixes {column.kind}s written like {first!r} and like {second!r}."
        if remedy := self._remedy(notation, _workable(notation, survey, n_rows)):
            return InputError(f"{cause} Write them one way, or have the rarer read as missing.{remedy}")
        return InputError(f"{cause} Write them one way: no value of {option(notation.parameter)} reads both.")

    def _remedy(self, notation: Notation, conventions: Sequence[str]) -> str:
        """A sentence on the option. Estimators lack it, so a table in memory is sent through ``read_table``."""
        if not conventions:
            return ""
        settings = " or ".join(option(notation.parameter, convention) for convention in conventions)
        if self.source.from_text:
            return f" Set {settings}."
        return f" Read the table first by clusterwhy.read_table(table, ...), with {settings}."

    def _ask_other_columns(self, column: Column) -> str | None:
        shown = self.shown_anywhere(column.kind)
        return min(shown) if len(shown) == 1 else None

    def shown_anywhere(self, kind: Kind) -> set[str]:
        """The conventions that the source's columns of text show."""
        if kind not in self._shown:
            notation, blank = NOTATIONS[kind], Column("", kind)
            surveys = [_survey_cells(blank, cells) for cells in self._samples]
            readable = (survey for survey in surveys if not survey.counts[UNREADABLE])
            self._shown[kind] = {
                convention for survey in readable for convention in shown_conventions(notation, survey)
            }
            if kind == "number":
                parsed = filter(None, map(self.source.parsed, range(len(self.source.names))))
                self._shown[kind] |= {numbers.decimal for numbers in parsed if numbers.decimal and numbers.is_shown}
        return self._shown[kind]

    @cached_property
    def _samples(self) -> list[pl.Series]:
        columns = (self.source.cells(at) for at in range(len(self.source.names)) if not self.source.parsed(at))
        texts = (cells for cells in columns if isinstance(cells, pl.Series) and cells.dtype == pl.String)
        n_rows = HEAD_ROWS if self.is_new else self.source.n_rows
        samples = (sample_text(cells.head(n_rows)) for cells in islice(texts, _MOST_OTHER_COLUMNS))
        return [some for some in samples if not may_be_lists(some)]


def shown_conventions(notation: Notation, survey: Survey) -> list[str]:
    """Those that more cells show than slips would explain."""
    n_dependent = sum(survey.counts[verdict] for verdict in (*notation.conventions, AMBIGUOUS))

    def is_many(count: int) -> bool:
        is_large_share = count >= _SEVERAL and count > MOST_UNREADABLE * n_dependent
        return count >= MANY_CELLS or is_large_share or count == n_dependent > 1

    return [convention for convention in notation.conventions if is_many(survey.counts[convention])]


def _workable(notation: Notation, survey: Survey, n_rows: int) -> list[str]:
    """The conventions under which few enough cells are unreadable."""
    n_open = sum(survey.counts[verdict] for verdict in (UNREADABLE, *notation.conventions))
    return [one for one in notation.conventions if not _are_too_many(n_open - survey.counts[one], n_rows)]


def _are_too_many(n_unreadable: int, n_rows: int) -> bool:
    return n_unreadable > max(1, MOST_UNREADABLE * n_rows) or n_unreadable == n_rows


def _with_convention(column: Column, convention: str | None) -> Column:
    return replace(column, **{NOTATIONS[column.kind].parameter: convention})
