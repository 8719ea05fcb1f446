"""The model being explained, with its answers for the training rows and a way to ask it about new ones."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Protocol, Self

import numpy as np
from sklearn.base import BaseEstimator

from ...data.column import Column
from ...data.labels import Label
from ...data.loading import load_table
from ...data.pairing import index_of
from ...data.source import Source
from ...data.table import Table, beside, stack
from ...data.target import Output, Target, read_target
from ...search.words import with_only, word_columns
from ...support.arrays import Indices, Values
from ...support.errors import InputError
from ...support.progress import stage
from .domain import Domain, Recipe, Writer, make_writer
from .screening import telling_columns, telling_words

# The cells of one batch of new rows. That bounds the memory of a query, however wide the table.
_BATCH_CELLS = 4_000_000
_MIN_BATCH_ROWS = 1000  # Each call of a model has a fixed cost.
_MOST_WORDS = 128  # Twice what one search takes, so that it can choose.

_OUTPUT_OF: dict[str | None, Output] = {"classifier": "label", "regressor": "constant", "clusterer": "cluster"}


class SupportsPredict(Protocol):
    def predict(self, X: Any, /) -> Any: ...


Predictor = SupportsPredict | Callable[[Any], Any]


class Model:
    """Calls a model, checks what it returns, and counts the rows and the seconds."""

    def __init__(self, model: Predictor) -> None:
        self._predict: Any = getattr(model, "predict", model)
        if isinstance(model, type) or not callable(self._predict):
            raise InputError(f"The model must be a function, or fitted and with a predict method, not {model!r:.60}.")
        tags = model.__sklearn_tags__() if isinstance(model, BaseEstimator) else None
        self.output = _OUTPUT_OF.get(getattr(tags, "estimator_type", None))
        self.n_queries, self.seconds = 0, 0.0

    def predict(self, rows: Any, n_rows: int, which: str) -> Any:
        """One answer for each row. ``which`` names the rows in an error."""
        start = time.perf_counter()
        try:
            answers = self._predict(rows)
        except Exception as error:
            cause = " ".join(str(error).split())[:300]
            raise InputError(f"The model raised {type(error).__name__} on {which}: {cause}") from error
        self.n_queries += n_rows
        self.seconds += time.perf_counter() - start
        shape = tuple(answers.shape if hasattr(answers, "shape") else np.shape(np.asarray(answers, dtype=object)))
        if shape not in ((n_rows,), (n_rows, 1)):
            hint = " For probabilities, pass a function that picks a class or one column." if len(shape) == 2 else ""
            raise InputError(
                f"The model answered {n_rows:,} rows with the shape {shape}, but each row needs one answer.{hint}"
            )
        return answers if index_of(answers) is None else answers.to_numpy()  # They are in the rows' order.


@dataclass(frozen=True)
class Oracle:
    """What an extractor learns from.

    Attributes
    ----------
    table, target
        The training rows in the columns that rules may use, and the model's answers for them.
    model
        None if the answers were saved ones.
    source
        The user's table, all of whose columns the model may need.
    origin
        Each training row's place in the user's table.
    classes
        The labels met so far. Drawn rows may add to those of ``target``.
    domain
        Gives the values that a column can take. Each is worked out once, on first use.
    """

    table: Table
    target: Target
    model: Model | None
    source: Source
    origin: Indices
    classes: list[Label]
    domain: Callable[[Column], Domain]
    _writer: Callable[[], Writer]

    @classmethod
    def of(
        cls, model: Any, X: Any, source: Source, table: Table, saved: Any = None, output: Output | None = None
    ) -> Self:
        """Ask ``model`` about the rows of ``X``, which was read as ``table``. Without a model, take ``saved``."""
        if model is None and saved is None:
            raise InputError("Without a model, this method requires y to be passed, but the target y is None.")
        caller = None if model is None else Model(model)
        if caller and caller.output in ("label", "cluster") and output in ("constant", "linear"):
            raise InputError(
                f"The model answers labels, but {output} outputs need numbers. "
                "To imitate a probability, pass a function that returns it."
            )
        with stage("Asking the model"):
            answers = saved if caller is None else caller.predict(X, len(table), "the table")
        with _blaming_answers("the table"):
            target = read_target(table, answers, output or (caller.output if caller else None))
        domain = cache(lambda column: Domain.of(column, table[column]))
        writer = cache(partial(make_writer, X))
        origin = np.arange(len(table))
        return cls(table, target, caller, source, origin, classes=list(target.classes), domain=domain, _writer=writer)

    @property
    def n_queries(self) -> int:
        return self.model.n_queries if self.model else 0

    @property
    def model_seconds(self) -> float:
        return self.model.seconds if self.model else 0.0

    def take(self, rows: Indices) -> "Oracle":
        """The same model, with only some of the training rows."""
        return replace(self, table=self.table.take(rows), target=self.target.take(rows), origin=self.origin[rows])

    def select(self, columns: Iterable[Column]) -> "Oracle":
        """With only some columns. Drawn rows take the others from their donors: see :meth:`ask`."""
        return replace(self, table=self.table.select(columns))

    def screen_columns(self, max_columns: int) -> "Oracle":
        """With the ``max_columns`` columns on which the answers depend most."""
        if len(self.table.columns) <= max_columns:
            return self
        return self.select(telling_columns(self.table, self.target, max_columns))

    def screen_words(self) -> "Oracle":
        """With only the most telling of a text's thousands of words."""
        if len(word_columns(self.table)) <= _MOST_WORDS:
            return self
        return replace(self, table=with_only(self.table, telling_words(self.table, self.target, _MOST_WORDS)))

    def with_whole_cells(self) -> "Oracle":
        """With choices as plain categories and no words, for a method that draws columns one by one.

        A cell cannot be written from a drawn set of words, but it can be copied from a real row.
        """
        if not any(column.term for column in self.table.columns):
            return self
        of_choices = {column.input_name for column in self.table.columns if column.separator}
        cells = load_table(self.source, only=of_choices, derive=False).table
        table = beside(self.table.select(c for c in self.table.columns if not c.term), cells.take(self.origin))
        own = {column: Domain.of(column, cells[column]) for column in cells.columns}
        in_order = table.select(sorted(table.columns, key=lambda column: column.position))
        return replace(self, table=in_order, domain=lambda column: own.get(column) or self.domain(column))

    def sample(self, size: int, rng: np.random.Generator) -> "Oracle":
        """With ``size`` of the training rows at most."""
        n_rows = len(self.table)
        return self if n_rows <= size else self.take(np.sort(rng.choice(n_rows, size, replace=False)))

    def with_output(self, output: Output | None) -> "Oracle":
        """With numbers to be imitated by constants or by formulas."""
        if self.target.is_numeric and output in ("constant", "linear"):
            return replace(self, target=replace(self.target, output=output))
        return self

    def ask(self, drawn: Table, donors: Indices) -> Values:
        """The answers for drawn rows: numbers, or indices into ``classes``.

        The model may need columns that ``drawn`` lacks, such as protected ones and identifiers.
        Each row takes those from the training row that ``donors`` names. So it does its words and choices.
        """
        columns = [column for column in drawn.columns if not column.term]

        def recipes(rows: slice) -> list[Recipe]:
            own = {column.position: self.domain(column).recipe(drawn[column][rows]) for column in columns}
            copied = self.origin[donors[rows]]
            return [own.get(position, (copied, None)) for position in range(len(self.source.names))]

        return self._answers(recipes, len(drawn))

    def ask_swapped(self, name: str, rows: Indices, donors: Indices) -> Values:
        """The answers for training rows whose value in one column is a donor's."""
        origins = [self.origin[donors if other == name else rows] for other in self.source.names]
        return self._answers(lambda batch: [(origin[batch], None) for origin in origins], len(rows))

    def _answers(self, recipes: Callable[[slice], list[Recipe]], n_rows: int) -> Values:
        assert self.model is not None
        target = self.as_target(self.target.values[:0])
        size = max(_MIN_BATCH_ROWS, _BATCH_CELLS // len(self.source.names))
        for start in range(0, n_rows, size):
            rows = self._writer()(recipes(slice(start, start + size)))
            answers = self.model.predict(rows, min(size, n_rows - start), "newly drawn rows")
            with _blaming_answers("newly drawn rows"):
                target = target.extended(answers)
        self.classes[:] = target.classes
        return target.values

    def as_target(self, *values: Values) -> Target:
        """Answers for training rows or drawn ones, one after another, as a target."""
        return replace(self.target, values=np.concatenate(values), classes=tuple(self.classes))

    def random_donors(self, n_rows: int, rng: np.random.Generator) -> Indices:
        """Donors for rows that were drawn with no training row in mind."""
        return rng.integers(len(self.table), size=n_rows)

    def with_drawn(self, drawn: Table, donors: Indices) -> "Oracle":
        """With drawn rows after the training rows."""
        if not len(drawn):
            return self
        target = self.as_target(self.target.values, self.ask(drawn, donors))
        origin = np.concatenate([self.origin, self.origin[donors]])
        return replace(self, table=stack([self.table, drawn]), target=target, origin=origin)


@contextmanager
def _blaming_answers(which: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"The model's answers for {which} cannot be used. {error}") from None
