"""The answers of rules or a scorecard as a column to append to a table."""

import narwhals as nw

from ..data.source import Source
from ..io.appending import Answers
from ..io.engines import Frame
from ..io.lazy import LazyTable
from ..io.lazy_cells import read_lazily
from ..support.arrays import Values
from . import expression, score_expression
from .novelty import check_categories
from .ruleset import RuleSet
from .scoretable import ScoreTable


def answers_of(model: RuleSet | ScoreTable) -> Answers:
    def in_memory(source: Source) -> Values:
        check_categories(model, source)
        return model.predict(source)

    def streamed(table: LazyTable) -> tuple[Frame, nw.Expr]:
        check_categories(model, table)
        frame, readings = read_lazily(table, model.inputs)
        if isinstance(model, ScoreTable):
            return score_expression.answer_in_steps(model, frame, readings)
        return frame, expression.answer(model, readings)

    return Answers(model.target, in_memory, streamed)
