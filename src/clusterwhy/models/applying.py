"""The answers of rules as a column to append to a table."""

import narwhals as nw

from ..io.appending import Answers
from ..io.engines import Frame
from ..io.lazy import LazyTable
from ..io.lazy_cells import read_lazily
from . import expression
from .ruleset import RuleSet


def answers_of(rules: RuleSet) -> Answers:
    def streamed(table: LazyTable) -> tuple[Frame, nw.Expr]:
        frame, readings = read_lazily(table, rules.inputs)
        return frame, expression.answer(rules, readings)

    return Answers(rules.target, rules.predict, streamed)
