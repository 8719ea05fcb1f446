"""Reading a rule list from the words that ``wording.py`` prints, as a person may have wrapped and edited them.

A name or category that holds a keyword or a sign is printed in quotes. So a bare one runs up to the next keyword or
sign, and is only then looked up.
"""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

import polars as pl
from msgspec.structs import replace

from ..data.categories import folded
from ..data.column import Column, Number
from ..data.labels import Label
from ..data.notation import AMBIGUOUS
from ..data.reading import classify_cells, read_cells
from ..data.terms import needle_of
from ..support.errors import InputError, listed, unknown
from .conditions import AtLeast, Condition, Conjunction, Interval, IsMissing, Membership
from .rule import Rule
from .term_wording import AGAINST, term_test, verbs_of
from .wording import printable, quoted, shortened

T = TypeVar("T")

_SIGN = r"<=|>=|<|>|≤|≥"
_QUOTED = r'"(?:[^"\\]|\\[\s\S])*"'
_TERM_END = re.compile(r"[<>=≤≥;{}]|!=|,\s+or\s|(?<!\S)(?:and|or|nor|is|then)(?!\S)|\Z")
_LISTED_END = re.compile(f"[,()]|{_TERM_END.pattern}")
_MISSING = r"missing(?=\s*(?:[;})]|\Z)|\s+(?:and|or|then)\b)"
_SIDE = r"(above|below)(?=\s*(?:[;}),]|\Z)|\s+(?:and|n?or|then)\b)"
_BEFORE_ELSE = re.compile(r"(?<!\S)(?:else|otherwise)\b|\Z", re.IGNORECASE)
_CAPITAL_KEYWORD = re.compile(r"\s(AND|OR|NOR|IS|THEN|And|Or|Then)(?:\s|$)")
# Extracted rules print as a table: under a heading, each after its figures, and above their fidelity.
_TABLE_HEADING = re.compile(r"\A\s*Rule +Rows +Share\b.*")
_TABLE_FIGURES = re.compile(r"^ *\d+ +[\d,]+(?: +(?:[<>]?[\d.]+%|-))+ |^Fidelity to the model:[\s\S]*", re.MULTILINE)
_MOST_ELSES = 8  # In one cluster's name, as in "Everyone else".
_MOST_NESTED = 50  # Brackets within brackets. Python's own stack is not much deeper.


def parse_rules(
    text: str, columns: Sequence[Column], outcomes: Mapping[str, Label], left_out: Mapping[str, str] | None = None
) -> tuple[Rule, ...]:
    """The rules of a chain of "if" and "else", without counts. A mistake is an ``InputError`` with its line.

    Parameters
    ----------
    outcomes
        Each way of writing an answer, and the label that it stands for.
    left_out
        The table's other columns, each with the reason why no rule may use it.
    """
    if _TABLE_HEADING.match(text):
        text = _TABLE_FIGURES.sub("", _TABLE_HEADING.sub("", text))
    return _Parser(text, columns, outcomes, left_out or {}).rules()


class _Lexicon(Generic[T]):
    """Things by their printed text or, where that leaves no doubt, by it in any case, spacing and quotes."""

    def __init__(self, spellings: Iterable[tuple[str, T]]) -> None:
        self._forms: list[Callable[[str], str]] = [str, _unwrapped, lambda text: folded(_unquoted(_unwrapped(text)))]
        self._found: list[dict[str, set[T]]] = [{} for _ in self._forms]
        for text, thing in spellings:
            for form, found in zip(self._forms, self._found, strict=True):
                found.setdefault(form(text), set()).add(thing)

    def get(self, text: str) -> T | None:
        for form, found in zip(self._forms, self._found, strict=True):
            if len(things := found.get(form(text), ())) == 1:
                return next(iter(things))
        return None


class _ParsedTerm(NamedTuple):
    """A name, a category or a bound as it was typed, and where it starts."""

    text: str
    start: int

    @property
    def plain(self) -> str:
        return _unquoted(_unwrapped(self.text))


class _Parser:
    """Recursive descent. Each method reads what it is named after, and moves past it."""

    def __init__(
        self, text: str, columns: Sequence[Column], outcomes: Mapping[str, Label], left_out: Mapping[str, str]
    ) -> None:
        # A wrapped line is indented, so a name that starts with # is never taken for a comment.
        self._text = "\n".join("" if line.startswith("#") else line for line in text.lstrip("\ufeff").splitlines())
        self._at = 0
        self._open: list[str] = []
        self._columns = {column.name: column for column in columns if column.term is None}
        self._terms: dict[str, dict[str, Column]] = {}
        for column in columns:
            if column.term is not None:
                self._terms.setdefault(column.input_name, {})[needle_of(column)] = column
        self._names = _Lexicon((quoted(name), name) for name in (*self._columns, *left_out))
        self._left_out = left_out
        self._outcomes, self._answers = outcomes, _Lexicon(outcomes.items())
        self._categories: dict[str, _Lexicon[str]] = {}

    def rules(self) -> tuple[Rule, ...]:
        rules: list[Rule] = []
        while self._take(r"(?i:(?:else\s+)?if)\b"):
            conditions = self._conjunction()
            if self._peek(r"or\b"):
                raise self._error("'or' joins only categories. Write two rules, or 'at least 1 of {...; ...}'.")
            self._expect(r"then\b", "'and' or 'then'")
            rules.append(Rule(conditions, self._outcome()))
        if rules and self._peek(r"\Z"):
            raise self._error("The list must end with 'else' and a cluster, for the rows that no rule takes.")
        self._expect(
            r"(?i:else|otherwise|always)\b", "'else if' or 'else'" if rules else "a rule that starts with 'if'"
        )
        rules.append(Rule((), self._outcome()))
        if not self._peek(r"\Z"):
            raise self._error("No row gets this far, since the 'else' above takes all. Move that to the end.")
        return tuple(rules)

    def _outcome(self) -> Label:
        """An answer is never quoted, and may hold "else". So it is the longest known text before one, or the line."""
        start = self._skip_space()
        ends = [found.start() for found in islice(_BEFORE_ELSE.finditer(self._text, start), _MOST_ELSES)]
        line = self._text[start : ends[0]].partition("\n")[0]
        for end in (*reversed(ends), start + len(line)):
            if (label := self._answers.get(self._text[start:end].strip())) is not None:
                self._at = end
                return label
        if re.search(r"\bthen\b", line):
            raise self._error("A rule with 'then' starts with 'else if'.")
        raise self._error(str(unknown("cluster", line.strip(), self._outcomes)))

    def _conjunction(self) -> Conjunction:
        conditions = list(self._factor())
        while self._take(r"and\b"):
            conditions += self._factor()
        return tuple(conditions)

    def _factor(self) -> Conjunction:
        if self._peek(r"\(") and not self._is_at_column() and not self._peek_terms():
            self._take(r"\(")
            with self._within(")", "'and' or ')'"):
                return self._conjunction()
        if count := self._take(r"at\s+least\s+(\d{1,9})\s+of\s*\{"):
            return (self._at_least(int(count[1])),)
        return (self._term_test() or self._test(),)

    def _term_test(self) -> Condition | None:
        """A test of words or choices, if one is ahead."""
        found = self._peek_terms()
        if found is None:
            return None
        source, verb = found
        self._at = verb.end()
        count = None if verb["lacks"] else self._take(r"at\s+least\s+(\d{1,9})\s+of:")
        if count is None:
            return term_test(self._term_column(source), is_present=not verb["lacks"])
        wanted, unwanted = self._term_columns(source), []
        if self._take(rf"\(\s*{_spaced(AGAINST)}"):
            with self._within(")", "',' or ')'"):
                unwanted = self._term_columns(source)
        if not 1 <= int(count[1]) <= len(wanted):
            raise self._error(f"Cannot ask for at least {count[1]} of {len(wanted)}. Ask for 1 to {len(wanted)}.")
        tests = [term_test(column, is_present=True) for column in wanted]
        tests += [term_test(column, is_present=False) for column in unwanted]
        return AtLeast(int(count[1]) + len(unwanted), tuple(tests))

    def _peek_terms(self) -> tuple[str, re.Match[str]] | None:
        """The column of text or choices whose name is ahead, and the verb after it."""
        for source in sorted(self._terms, key=len, reverse=True):
            has, lacks = verbs_of(next(iter(self._terms[source].values())))
            verb = self._peek(rf"(?i:{_spaced(quoted(source))})\s+(?:{has}|(?P<lacks>{_spaced(lacks)}))\s")
            if verb and not self._is_at_column():
                return source, verb
        return None

    def _term_columns(self, source: str) -> list[Column]:
        columns = [self._term_column(source)]
        while self._take(","):
            columns.append(self._term_column(source))
        return columns

    def _term_column(self, source: str) -> Column:
        known = self._terms[source]
        like = next(iter(known.values()))
        what = "choice" if like.separator else "word"
        term = self._term(f"a {what} of {source!r}", _LISTED_END)
        if (column := known.get(needle_of(replace(like, term=term.plain)))) is None:
            problem = unknown(f"{source!r} {what}", term.plain, [str(column.term) for column in known.values()])
            raise self._mistyped(term, f"{problem} A {what} needs five rows.")
        return column

    def _at_least(self, m: int) -> AtLeast:
        parts: list[Condition] = []
        with self._within("}", "';' or '}'"):
            while not parts or self._take(";"):
                part = self._conjunction()
                parts.append(part[0] if len(part) == 1 else AtLeast(len(part), part))
        if not 1 <= m <= len(parts):
            raise self._error(f"Cannot ask for at least {m} of {len(parts)}. Ask for 1 to {len(parts)}.", self._at)
        return AtLeast(m, tuple(parts))

    def _test(self) -> Condition:
        first = self._term("a column")
        if self._take(r"is\b"):
            return self._membership(self._column(first))
        if sign := self._take(_SIGN):
            return self._interval(first, sign[0])
        self._column(first)
        raise self._unexpected("'is', '<', '<=', '>' or '>='")

    def _membership(self, column: Column) -> Condition:
        if found := self._take(rf"(not\s+)?{_MISSING}"):
            return IsMissing(column, missing=not found[1])
        if column.kind != "category":
            raise self._error(f"{column.name!r} holds {column.kind}s. Compare it by '<', '<=', '>' or '>='.")
        negated = bool(self._take(r"(?:not|neither)\s"))
        categories = self._answers_of(column, after=None)
        while self._take(r"nor\s" if negated else rf"or\s+(?!\s|{_MISSING})"):
            categories += self._answers_of(column, after=categories[-1])
        return Membership(column, tuple(categories), negated, self._or_missing())

    def _answers_of(self, column: Column, after: str | None) -> list[str]:
        """One category or, on a scale, the steps between two, or all those above or below the one before."""
        scale = column.scale
        if scale and after is not None and (side := self._take(_SIDE)):
            place = self._place(column, after)
            return list(scale[place:] if side[1] == "above" else scale[: place + 1])
        if scale and self._take(r"between\s"):
            first = self._place(column, self._category(column))
            self._expect(r"and\b", "'and'")
            first, last = sorted((first, self._place(column, self._category(column))))
            return list(scale[first : last + 1])
        return [self._category(column)]

    def _place(self, column: Column, answer: str) -> int:
        if answer not in column.scale:
            raise self._error(f"{answer!r} is not on the scale of {column.name!r}: {listed(column.scale)}.", self._at)
        return column.scale.index(answer)

    def _category(self, column: Column) -> str:
        if column.name not in self._categories:
            spellings = (*zip(column.categories, column.categories, strict=True), *column.spellings)
            self._categories[column.name] = _Lexicon((quoted(text), meant) for text, meant in spellings)
        known = self._categories[column.name]
        term = self._term(f"a category of {column.name!r}")
        while known.get(term.text) is None and self._closes_bracket(term):
            term = self._without_bracket(term)
        if (category := known.get(term.text)) is None:
            raise self._mistyped(term, str(unknown(f"{column.name!r} category", term.plain, column.categories)))
        return category

    def _interval(self, first: _ParsedTerm, sign: str) -> Interval:
        """``x < 5``, ``1 < x``, or ``1 < x < 5``, with any of the signs."""
        second = self._term("a bound")
        if _CAPITAL_KEYWORD.search(second.text) and self._names.get(second.text) is None:
            raise self._mistyped(second, "")
        if last_sign := self._take(_SIGN):
            column = self._ordered_column(second)
            tests = [(_mirrored(sign), first), (last_sign[0], self._last_bound(self._term("a bound")))]
        elif self._names.get(first.text) is None and self._names.get(second.text) is not None:
            column, tests = self._ordered_column(second), [(_mirrored(sign), first)]
        else:
            column, tests = self._ordered_column(first), [(sign, self._last_bound(second))]
        low = high = None
        low_closed = high_closed = False
        for sign, term in tests:
            if sign[0] in ">≥":
                low, low_closed = self._bound(column, term), sign != ">"
            else:
                high, high_closed = self._bound(column, term), sign != "<"
        if len(tests) == 2 and (low is None or high is None or low > high):
            raise self._error(f"Write the range of {column.name!r} from low to high, as in 1 < x <= 5.", first.start)
        return Interval(column, low, high, low_closed, high_closed, self._or_missing())

    def _or_missing(self) -> bool:
        return bool(self._take(rf",?\s*or\s+{_MISSING}"))

    def _last_bound(self, term: _ParsedTerm) -> _ParsedTerm:
        while self._closes_bracket(term):
            term = self._without_bracket(term)
        return term

    def _bound(self, column: Column, term: _ParsedTerm) -> Number:
        try:
            return _read_bound(column, term.plain)
        except InputError as error:
            raise self._mistyped(term, str(error)) from None

    def _column(self, term: _ParsedTerm) -> Column:
        name = self._names.get(term.text)
        if name is None and term.plain in self._terms:
            example = next(iter(self._terms[term.plain].values())).name
            raise self._error(f"{term.plain!r} holds words or choices. Test it as in: {example}", term.start)
        if name is None:
            raise self._mistyped(term, str(unknown("column", term.plain, self._columns)))
        if name not in self._columns:
            raise self._error(f"No rule can use {name!r}, which is left out ({self._left_out[name]}).", term.start)
        return self._columns[name]

    def _ordered_column(self, term: _ParsedTerm) -> Column:
        column = self._column(term)
        if column.kind == "category":
            example = f"{quoted(column.name)} is {quoted(column.categories[0])}"
            example += " or above" if column.n_steps else ""
            raise self._error(f"{column.name!r} holds categories. Test it as in: {example}", term.start)
        return column

    def _is_at_column(self) -> bool:
        """Whether the bracket ahead is the first character of a column's name."""
        start = self._at
        is_known = self._names.get(self._term("a column").text) is not None
        self._at = start
        return is_known

    def _term(self, wanted: str, ending: re.Pattern[str] = _TERM_END) -> _ParsedTerm:
        start = self._skip_space()
        if not self._take(_QUOTED):
            end = ending.search(self._text, start)
            assert end
            self._at = start + len(self._text[start : end.start()].rstrip())
        if self._at == start:
            raise self._unexpected(wanted)
        return _ParsedTerm(self._text[start : self._at], start)

    def _closes_bracket(self, term: _ParsedTerm) -> bool:
        return ")" in self._open and term.text.endswith(")")

    def _without_bracket(self, term: _ParsedTerm) -> _ParsedTerm:
        """Give the term's last character back to the text."""
        shorter = _ParsedTerm(term.text[:-1].rstrip(), term.start)
        self._at = shorter.start + len(shorter.text)
        return shorter

    @contextmanager
    def _within(self, closing: str, wanted: str) -> Iterator[None]:
        if len(self._open) == _MOST_NESTED:
            raise self._error(f"Brackets are nested more than {_MOST_NESTED} deep. Write several rules.")
        self._open.append(closing)
        yield
        self._expect(re.escape(self._open.pop()), wanted)

    def _skip_space(self) -> int:
        while self._text[self._at : self._at + 1].isspace():
            self._at += 1
        return self._at

    def _peek(self, pattern: str) -> re.Match[str] | None:
        return re.compile(pattern).match(self._text, self._skip_space())

    def _take(self, pattern: str) -> re.Match[str] | None:
        if found := self._peek(pattern):
            self._at = found.end()
        return found

    def _expect(self, pattern: str, wanted: str) -> None:
        if not self._take(pattern):
            raise self._unexpected(wanted)

    def _unexpected(self, wanted: str) -> InputError:
        rest = self._text[self._skip_space() :].partition("\n")[0]
        return self._error(f"Expected {wanted}, but {f'found {shortened(rest)!r}' if rest else 'the text ends'}.")

    def _mistyped(self, term: _ParsedTerm, message: str) -> InputError:
        """A term that means nothing may have swallowed a keyword, or the next line."""
        if keyword := _CAPITAL_KEYWORD.search(term.text):
            message = f"Write {keyword[1]!r} in small letters."
        elif re.search(r"\n\s*else\b", term.text):
            message = "The rule lacks 'then' before its cluster."
        return self._error(message, term.start)

    def _error(self, message: str, at: int | None = None) -> InputError:
        at = min(self._skip_space() if at is None else at, len(self._text.rstrip()))
        line = self._text.count("\n", 0, at) + 1
        return InputError(f"Line {line} of the rules: {printable(message)}")


def _read_bound(column: Column, text: str) -> Number:
    """A bound as rules print it, whatever the file's decimal mark, or else as the column's cells are written."""
    if column.kind == "number" and not column.clock:
        for exact in (int, float):
            with suppress(ValueError, OverflowError):
                if math.isfinite(number := exact(text)):
                    return number
    column = replace(column, missing=(), decimal=column.decimal or ".")
    cells = pl.Series([text.removesuffix(" UTC")])
    if column.kind == "date" and column.date_order is None and classify_cells(column, cells)[0] == AMBIGUOUS:
        raise InputError(f"{text!r} could be either of two days. Write the year first, as in 2024-01-31.")
    value = read_cells(column, cells).values[0]
    if not math.isfinite(value):
        raise InputError(
            f"{shortened(text)!r} is not a {column.clock or column.kind}, which a bound on {column.name!r} must be."
        )
    return value


def _spaced(text: str) -> str:
    """A pattern for the text, however it is wrapped."""
    return r"\s+".join(map(re.escape, text.split()))


def _mirrored(sign: str) -> str:
    return sign.translate(str.maketrans("<>≤≥", "><≥≤"))


def _unwrapped(text: str) -> str:
    return " ".join(text.split())


def _unquoted(text: str) -> str:
    if not re.fullmatch(_QUOTED, text):
        return text
    try:
        return json.loads(text)
    except ValueError:
        return text[1:-1]
