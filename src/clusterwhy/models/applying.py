"""The answers of rules or a scorecard as an expression, or as a column to append to a table."""

import narwhals as nw

from ..data.operands import operand_of
from ..io.appending import Answers
from ..io.engines import Frame
from ..io.lazy import LazyTable
from ..io.lazy_cells import read_lazily
from . import expression, score_expression
from .novelty import check_categories
from .ruleset import RuleSet
from .scoretable import ScoreTable


def to_narwhals(model: RuleSet | ScoreTable) -> nw.Expr:
    readings = {column.name: expression.read_operand(operand_of(column)) for column in model.inputs}
    if isinstance(model, ScoreTable):
        return score_expression.answer(model, readings).alias(model.target)
    return expression.answer(model, readings).alias(model.target)


def answers_of(model: RuleSet | ScoreTable) -> Answers:
    def streamed(table: LazyTable) -> tuple[Frame, nw.Expr]:
        check_categories(table, model.inputs, model)
        frame, readings = read_lazily(table, model.inputs)
        if isinstance(model, ScoreTable):
            return score_expression.answer_in_steps(model, frame, readings)
        return frame, expression.answer(model, readings)

    return Answers(model.target, model.predict, streamed)
