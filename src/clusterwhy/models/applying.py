"""The answers of rules as a column to append to a table."""

import narwhals as nw

from ..data.source import Source
from ..io.appending import Answers
from ..io.engines import Frame
from ..io.lazy import LazyTable
from ..io.lazy_cells import read_lazily
from ..support.arrays import Values
from . import expression
from .novelty import check_categories
from .ruleset import RuleSet


def answers_of(rules: RuleSet) -> Answers:
    def in_memory(source: Source) -> Values:
        check_categories(rules, source)
        return rules.predict(source)

    def streamed(table: LazyTable) -> tuple[Frame, nw.Expr]:
        check_categories(rules, table)
        frame, readings = read_lazily(table, rules.inputs)
        return frame, expression.answer(rules, readings)

    return Answers(rules.target, in_memory, streamed)
