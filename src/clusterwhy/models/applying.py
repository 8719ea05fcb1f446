"""The answers of rules or a scorecard as an expression, or as a column to append to a table."""

from collections.abc import Iterable

import narwhals as nw

from ..data.loading import as_names
from ..data.operands import operand_of
from ..data.source import Cells, Source
from ..io.appending import Answers
from ..io.engines import Frame
from ..io.lazy import LazyTable
from ..io.lazy_cells import read_lazily
from . import expression, score_expression
from .emptiness import check_not_empty
from .novelty import check_categories
from .ruleset import RuleSet
from .scoretable import ScoreTable


def to_narwhals(model: RuleSet | ScoreTable) -> nw.Expr:
    readings = {column.name: expression.read_operand(operand_of(column)) for column in model.inputs}
    if isinstance(model, ScoreTable):
        return score_expression.answer(model, readings).alias(model.target)
    return expression.answer(model, readings).alias(model.target)


def answers_of(model: RuleSet | ScoreTable, allow_empty: str | Iterable[str]) -> Answers:
    allowed = as_names(allow_empty)

    def in_memory(source: Source) -> Cells:
        check_not_empty(source, model.inputs, model, allowed)
        return model.predict(source)

    def streamed(table: LazyTable) -> tuple[Frame, nw.Expr]:
        check_not_empty(table, model.inputs, model, allowed)
        check_categories(table, model.inputs, model)
        frame, readings = read_lazily(table, model.inputs)
        if isinstance(model, ScoreTable):
            return score_expression.answer_in_steps(model, frame, readings)
        return frame, expression.answer(model, readings)

    return Answers(model.target, in_memory, streamed)
