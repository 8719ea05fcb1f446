"""Rules are read back as they print, and a mistake gets its line."""

import textwrap
from datetime import date

import numpy as np
import pytest
from random_rules import random_case

from clusterwhy.data.column import Column
from clusterwhy.data.loading import load_table
from clusterwhy.models.conditions import AtLeast, Interval, IsMissing, Membership
from clusterwhy.models.parsing import parse_rules
from clusterwhy.models.rule import Rule
from clusterwhy.models.ruleset import RuleSet
from clusterwhy.models.wording import outcome_words, rule_lines
from clusterwhy.support.errors import InputError

PIECES = [
    *["if", "else", "then", "and", "or", "nor", "neither", "not", "is", "missing", "at least 1 of", "OR", "any row"],
    *["(", ")", "{", "}", ";", ",", '"', "'", "\\", "<", "≥", "=", "!", "#", "1", "2.5", "a", "b", "é"],
]
TABLE = {
    "age": [20, 30, 40],
    "Income (k$)": ["1,5", "2,25", "1.000,5"],
    "plan": ["Basic", "Pro", "Portland OR"],
    "joined": [date(2024, 1, 1), date(2024, 2, 1), date(2024, 3, 1)],
}
COLUMNS = load_table(TABLE, screen=False).table.columns
OUTCOMES = {"0": 0, "1": 1, "Everyone": 2, "Everyone else": 3}


def wrapped(rules, width):
    wrapper = textwrap.TextWrapper(width, "  ", "    ", break_long_words=False, break_on_hyphens=False)
    return "\r\n".join(map(wrapper.fill, rule_lines(rules)))


def read_back(rules, text):
    return parse_rules(text, rules.inputs, {outcome_words(rule.outcome, rules.task): rule.outcome for rule in rules})


@pytest.mark.parametrize("seed", [seed for seed in range(80) if seed % 4 != 2])  # The others answer with formulas.
def test_random_rules_are_read_as_they_print(seed):
    rules, rows = random_case(seed)
    for text in (str(rules), wrapped(rules, 20 + seed)):
        read = RuleSet(read_back(rules, text), rules.task)
        assert read.rules == rules.rules
        assert read.predict(rows).tolist() == rules.predict(rows).tolist()


def test_names_made_of_keywords_and_signs_are_read_as_they_print():
    rng = np.random.default_rng(0)

    def texts(count):
        return sorted({str(rng.choice(["", " "])).join(rng.choice(PIECES, rng.integers(1, 4))) for _ in range(count)})

    def condition(columns, depth=0):
        column, flips = columns[rng.integers(len(columns))], rng.integers(2, size=3).astype(bool).tolist()
        if depth < 2 and rng.random() < 0.2:
            return AtLeast(1, (condition(columns, depth + 1), condition(columns, depth + 1)))
        if rng.random() < 0.1:
            return IsMissing(column, flips[0])
        if column.kind == "category":
            return Membership(column, tuple(rng.choice(column.categories, rng.integers(1, 4)).tolist()), *flips[:2])
        return Interval(column, *[(1, None), (None, 2.5), (1, 2.5)][rng.integers(3)], *flips)

    for _ in range(400):
        columns = [
            Column(name, "category", categories=tuple(texts(6))) if at % 2 else Column(name)
            for at, name in enumerate(texts(4))
        ]
        tests = [tuple(condition(columns) for _ in range(rng.integers(1, 4))) for _ in range(3)]
        rules = RuleSet(tuple(Rule(conditions, at) for at, conditions in enumerate([*tests, ()])))
        for text in (str(rules), wrapped(rules, 30)):
            assert read_back(rules, text) == rules.rules, text


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        ("AGE>30", "age > 30"),
        ("30 ≤ age", "age >= 30"),
        ("40 > age >= 30", "30 <= age < 40"),
        ('("age" > 1,000) and (plan is pro)', "age > 1000 and plan is Pro"),
        ("Income (k$) > 1.250", "Income (k$) > 1.25"),
        ("Income (k$) > 1,25", "Income (k$) > 1.25"),
        ("plan is not Portland OR or missing", "plan is not Portland OR, or missing"),
        ("joined < 25/02/2024", "joined < 2024-02-25"),
    ],
)
def test_rules_are_read_as_people_type_them(typed, printed):
    rules = parse_rules(f"\ufeff# Agreed in May\nIf {typed} then 0 else 1\n\n", COLUMNS, OUTCOMES)
    assert str(RuleSet(rules)) == f"if {printed} then 0\nelse 1"


def test_a_name_may_hold_else():
    text = "if age > 1 then Everyone\nelse if age > 0 then Everyone else\nelse Everyone else"
    assert [rule.outcome for rule in parse_rules(text, COLUMNS, OUTCOMES)] == [2, 3, 3]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("else if agee > 3 then 1", "Did you mean 'age'"),
        ("else if plan is Basik then 1", "Did you mean 'Basic'"),
        ("else if age > 3 then Evryone", "Did you mean 'Everyone'"),
        ("else if age > 3o then 1", "'3o' is not a number"),
        ("else if age > nan then 1", "is not a number"),
        ("else if age > then 1", "Expected a bound"),
        ("else if age > 3 1", "lacks 'then'"),
        ("else age > 3 then 1", "starts with 'else if'"),
        ("else if age = 3 then 1", "Expected 'is', '<'"),
        ("else if age is 3 then 1", "holds numbers"),
        ("else if plan > 3 then 1", "plan is Basic"),
        ("else if age > 3 AND age < 9 then 1", "small letters"),
        ("else if age > 3 or plan is Pro then 1", "Write two rules"),
        ("else if 9 < age < 3 then 1", "from low to high"),
        ("else if (age > 3 then 1", r"'\)'"),
        ("else if at least 3 of {age > 3; age < 9} then 1", "Ask for 1 to 2"),
        ("else if joined > 03/04/2024 then 1", "year first"),
        ("else if sex is F then 1", r"left out \(protected\)"),
        ("else if " + "(" * 500, "nested"),
    ],
)
def test_a_mistake_gets_its_line_and_a_remedy(line, message):
    with pytest.raises(InputError, match=f"^Line 3 of the rules: .*{message}"):
        parse_rules(f"if age > 60\n  then 0\n{line}\nelse 0", COLUMNS, OUTCOMES, {"sex": "protected"})


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "starts with 'if'"), ("if age > 3 then 0\n", "must end with 'else'"), ("else 0\nelse 1", "Line 2.*No row")],
)
def test_a_list_has_one_else_at_its_end(text, message):
    with pytest.raises(InputError, match=message):
        parse_rules(text, COLUMNS, OUTCOMES)
