"""Predicates as spreadsheet formulas, in functions that Excel 2016 and LibreOffice share.

No formula holds a user's text. That stands in cells of the sheet of lists, and is compared with EXACT, which has no
wildcards and minds case. A missing value is empty text, so it is never taken for zero.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple, assert_never

from xlsxwriter.utility import xl_range_abs

from ..data.categories import BLANKS, Cell
from ..data.column import DAY, Column, Number
from ..data.notation import MISSING_WORDS
from ..data.operands import (
    CURRENCY_CODES,
    CURRENCY_SIGNS,
    GROUP_MARKS,
    MINUS_SIGNS,
    CategoryCell,
    CategoryKey,
    ClockCell,
    DateCell,
    HasTerm,
    NumberCell,
    Operand,
    ParsedNumber,
    PlainNumber,
)
from ..data.symbols import symbol_spellings
from ..data.terms import PUNCTUATION
from ..data.units import unit_spellings
from ..models.predicate import And, AtLeastOf, Compare, IsIn, IsNull, Or, Predicate
from ..models.wording import number_words

LISTS = "Lists"

# Excel allows 8,192 characters, 255 arguments and 64 levels. These leave room for the formula round a call.
_LONGEST, _MOST_ARGUMENTS, _DEEPEST = 3000, 100, 40
_MILLISECONDS = DAY // 1000  # In a day. A spreadsheet's times are no finer.
_FIRST_YEAR = 1901  # DATE takes earlier years for others, or counts a 29 February in 1900.
_LAST_SERIAL = 2_958_465  # The end of 9999. A larger number is a date such as 20240131.


class Lists:
    """The columns of the sheet that holds every category and label."""

    def __init__(self) -> None:
        self.columns: list[tuple[str, Sequence[Cell]]] = []
        self._ranges: dict[str, str] = {}

    def add(self, title: str, cells: Sequence[Cell]) -> str:
        """The range that holds these cells, below a title."""
        key = repr((title, cells))  # Since 1 equals True.
        if key not in self._ranges:
            at = len(self.columns)
            self._ranges[key] = f"{LISTS}!{xl_range_abs(1, at, len(cells), at)}"
            self.columns.append((title, cells))
        return self._ranges[key]


class WorkingCell(NamedTuple):
    """One helper cell."""

    title: str
    formula: str


class Working:
    """The helper cells for one row of input.

    Parameters
    ----------
    locate : callable
        Gives the address of the step with this index. Steps in a run must make a range.
    find : callable
        Gives a reference to a column's input cell.
    """

    def __init__(self, lists: Lists, locate: Callable[[int], str], find: Callable[[Column], str]) -> None:
        self.lists, self._locate, self._find = lists, locate, find
        self.steps: list[WorkingCell] = []
        self._cells: dict[str, str] = {}
        self._searchable: dict[str, str] = {}
        self._values: dict[Operand, str] = {}

    def add(self, title: str, formula: str) -> str:
        """Add a step, and give its address."""
        self.steps.append(WorkingCell(title, formula))
        return self._locate(len(self.steps) - 1)

    def add_run(self, titles: Iterable[str], formulas: Sequence[str]) -> list[str]:
        """Add steps side by side."""
        return [self.add(title, formula) for title, formula in zip(titles, formulas, strict=True)]

    def call(self, function: str, parts: Sequence[str]) -> str:
        """AND, OR, SUM or MIN of the parts, through more steps if one formula would pass a limit."""
        formula = f"{function}({','.join(parts)})"
        depth = max(accumulate((letter == "(") - (letter == ")") for letter in formula))
        if len(formula) <= _LONGEST and len(parts) <= _MOST_ARGUMENTS and depth <= _DEEPEST:
            return parts[0] if len(parts) == 1 else formula
        if len(parts) == 1:
            return self.add("Part", parts[0])
        halves = [self.call(function, half) for half in (parts[: len(parts) // 2], parts[len(parts) // 2 :])]
        return f"{function}({','.join(self.add_run(['Part', 'Part'], halves))})"

    def first(self, tests: Sequence[str]) -> str:
        """The place of the first test that is true, from 1, or the place after the last."""
        beyond = len(tests) + 1
        return self.call("MIN", [f"IF({test},{at},{beyond})" for at, test in enumerate(tests, 1)] or ["1"])

    def test(self, predicate: Predicate) -> str:
        """A formula that is TRUE or FALSE."""
        match predicate:
            case Compare(operand, bounds):
                value = self.value(operand)
                tests = [f"{value}{sign}{_bound(operand.column, end)}" for sign, end in bounds]
                return self.call("AND", [f"ISNUMBER({value})", *tests])
            case IsIn(operand, categories, negated):
                is_listed = self._is_among(operand, categories, f"{operand.column.name}: tested")
                return f'AND({self.value(operand)}<>"",NOT({is_listed}))' if negated else is_listed
            case IsNull(operand, negated):
                return f'{self.value(operand)}{"<>" if negated else "="}""'
            case And(parts):
                return self.call("AND", [self.test(part) for part in parts] or ["TRUE"])
            case Or(parts):
                return self.call("OR", [self.test(part) for part in parts])
            case AtLeastOf(m, parts):
                return f"{self.call('SUM', [f'IF({self.test(part)},1,0)' for part in parts])}>={m}"
        assert_never(predicate)

    def value(self, operand: Operand) -> str:
        """The address of the value that the rules see."""
        if operand not in self._values:
            self._values[operand] = self.add(f"{operand.column.name}: value", self._read_operand(operand))
        return self._values[operand]

    def is_doubtful(self, operand: Operand) -> str:
        """TRUE for a cell that could not be read, or for a category that is not listed."""
        if isinstance(operand, HasTerm) or operand.column.allows_new:
            return "FALSE"
        column, value = operand.column, self.value(operand)
        if column.kind == "category":
            return f'AND({value}<>"",NOT({self._is_among(operand, column.categories, f"{column.name}: known")}))'
        words = [*filter(None, MISSING_WORDS), *(str(code).lower() for code in column.missing)]
        text = f"LOWER({_tidy_blanks(self._cell(column))})"
        return f'IF({value}="",AND({text}<>"",NOT({self._is_listed(text, words, "Missing values")})),FALSE)'

    def _cell(self, column: Column) -> str:
        """The input as a number or as text. 12% is 12, as when clusterwhy reads a sheet, and an error is missing."""
        if column.input_name not in self._cells:
            cell = kept = self._find(column)
            if column.kind == "number" and not column.clock and column.term is None:
                is_percentage = f'IFERROR(LEFT(CELL("format",{cell}))="P",FALSE)'
                kept = f"IF(AND(ISNUMBER({cell}),{is_percentage}),ROUND({cell}*100,12),{cell})"
            formula = f'IFERROR(IF(ISBLANK({cell}),"",IF(ISLOGICAL({cell}),IF({cell},"true","false"),{kept})),"")'
            self._cells[column.input_name] = self.add(f"{column.input_name}: cell", formula)
        return self._cells[column.input_name]

    def _read_operand(self, operand: Operand) -> str:
        cell = self._cell(operand.column)
        match operand:
            case HasTerm():
                needle = self.lists.add(operand.column.name, [operand.needle])
                return f"IF(ISNUMBER(FIND({needle},{self._make_searchable(cell, operand)})),1,0)"
            case DateCell():
                return _read_date(cell)
            case ClockCell():
                days = f'IF(ISNUMBER({cell}),{cell},IF(ISERROR(FIND(":",{cell})),NA(),VALUE(TRIM({cell}))))'
                return self._drop_codes(f'IFERROR(ROUND({days}*86400,3),"")', operand)
            case NumberCell() | PlainNumber() | ParsedNumber():
                return self._drop_codes(self._read_number(cell, operand), operand)
            case CategoryCell() if _holds_numbers(operand):
                return self._drop_codes(self._read_number(cell, operand), operand)
            case CategoryCell():
                return self._read_key(cell, operand, ignores_case=operand.column.storage == "boolean")
            case CategoryKey():
                return self._read_key(cell, operand, ignores_case=operand.ignores_case)
        assert_never(operand)

    def _make_searchable(self, cell: str, operand: HasTerm) -> str:
        """The address of the cell as all the terms of its column are sought in it."""
        name = operand.column.input_name
        if name not in self._searchable:
            if operand.column.is_word:
                for start in range(0, len(PUNCTUATION), _DEEPEST):
                    cell = self.add(f"{name}: spaced", _substitute(cell, PUNCTUATION[start : start + _DEEPEST], " "))
            text = _tidy_blanks(cell) if operand.column.is_word else _substitute(cell, BLANKS, "")
            end = self.lists.add(f"{name}: separator", [operand.end])
            self._searchable[name] = self.add(f"{name}: searchable", f"{end}&LOWER({text})&{end}")
        return self._searchable[name]

    def _read_number(self, cell: str, operand: Operand) -> str:
        """The marks are given, since VALUE would take those of the reader's computer."""
        written, text = ParsedNumber(operand.column), _tidy_blanks(cell)
        thousands, decimal = written.marks
        if isinstance(operand, ParsedNumber):
            units = unit_spellings(operand.column.unit) if operand.column.unit else []
            symbol = operand.column.symbol
            signs = symbol_spellings(symbol) if symbol else [*CURRENCY_CODES, *CURRENCY_SIGNS, "%"]
            dropped = [*units, *sorted(signs, key=len, reverse=True), *GROUP_MARKS, ")"]
            text = _substitute(_substitute(cell, dropped, ""), f"({MINUS_SIGNS}".replace("-", ""), "-")
        elif isinstance(operand, PlainNumber):
            text = _tidy_blanks(_substitute(cell, operand.signs, ""))
        text = self.add(f"{operand.column.name}: digits", f'IF(ISNUMBER({cell}),"",{text})')
        # NUMBERVALUE alone would read a blank as 0, 12,5 as 125, and some dates and times too.
        others = _substitute(f"LOWER({text})", "0123456789.,+-e", "")
        mark_at = f'FIND("{decimal}",{text}&"{decimal}")-4'
        checks = [
            f'{others}=""',
            f'{_substitute(text, ".,+-", "")}<>""',
            f'ISERROR(FIND("-",SUBSTITUTE(LOWER({text}),"e-",""),2))',
            f'IF(ISERROR(FIND("{thousands}",{text})),TRUE,MID({text},{mark_at},1)="{thousands}")',
        ]
        if written.missing_words:
            checks.append(f"NOT({self._is_listed(_tidy_blanks(cell), written.missing_words, 'Missing values')})")
        number = f'_xlfn.NUMBERVALUE({text},"{decimal}","{thousands}")'
        return f'IF(ISNUMBER({cell}),{cell},IFERROR(IF(AND({",".join(checks)}),{number},""),""))'

    def _drop_codes(self, formula: str, operand: Operand) -> str:
        if not operand.missing_codes:
            return formula
        number = self.add(f"{operand.column.name}: number", formula)
        is_code = self._is_listed(number, operand.missing_codes, f"{operand.column.name}: missing")
        return f'IF({is_code},"",{number})'

    def _read_key(self, cell: str, operand: Operand, *, ignores_case: bool) -> str:
        """Text of nothing but blanks, which may be a category, is one space."""
        text = f'IF(ISNUMBER({cell}),SUBSTITUTE({cell}&"",",","."),{_tidy_blanks(cell)})'
        key = self.add(f"{operand.column.name}: text", f"LOWER({text})" if ignores_case else text)
        key = f'IF({key}=""," ",{key})'
        is_code = self._is_listed(key, _as_keys(operand.missing_codes), f"{operand.column.name}: missing")
        return f'IF(OR({cell}="",{is_code}),"",{key})'

    def _is_among(self, operand: Operand, categories: Sequence[str], title: str) -> str:
        cells = operand.values_of(categories)
        return self._is_listed(self.value(operand), cells if _holds_numbers(operand) else _as_keys(cells), title)

    def _is_listed(self, value: str, cells: Sequence[Cell], title: str) -> str:
        if not cells:
            return "FALSE"
        listed = self.lists.add(title, cells)
        same = f"EXACT({listed},{value})" if isinstance(cells[0], str) else f"({listed}={value})"
        return f"SUMPRODUCT(--{same})>0"


def print_number(number: Number) -> str:
    return number_words(number).upper()


def _holds_numbers(operand: Operand) -> bool:
    return operand.column.storage in ("integer", "float32", "float64")


def _as_keys(cells: Iterable[Cell]) -> list[str]:
    """As text. A sheet may hold a boolean as 1 or 0."""
    keys = []
    for cell in cells:
        keys += [str(cell).lower(), str(int(cell))] if isinstance(cell, bool) else [str(cell) or " "]
    return keys


def _read_date(cell: str) -> str:
    """Whole milliseconds, which compare exactly. Text must be ISO, since DATEVALUE follows the computer's language."""
    text = f"TRIM({cell})"
    day = f"DATE(LEFT({text},4),MID({text},6,2),MID({text},9,2))"
    clock = f"IF(LEN({text})>10,TIMEVALUE({_substitute(f'MID({text},12,99)', ['Z', ' UTC', '+00:00'], '')}),0)"
    is_iso = f'AND(MID({text},5,1)="-",MONTH({day})=VALUE(MID({text},6,2)),YEAR({day})=VALUE(LEFT({text},4)))'
    packed = f"DATE(INT({cell}/10000),MOD(INT({cell}/100),100),MOD({cell},100))"
    serial = f"IF(ISNUMBER({cell}),IF({cell}>={_LAST_SERIAL + 1},{packed},{cell}),IF({is_iso},{day}+{clock},NA()))"
    return f'IFERROR(ROUND({serial}*{_MILLISECONDS},0),"")'


def _bound(column: Column, bound: Number) -> str:
    if column.kind == "number":
        return print_number(bound)
    moment = column.moment(bound)
    days, microseconds = divmod(int(bound), DAY)
    day = (
        f"DATE({moment.year},{moment.month},{moment.day})" if moment.year >= _FIRST_YEAR else f"(DATE(1970,1,1){days})"
    )
    milliseconds, rest = divmod(microseconds, 1000)
    clock = f"+{milliseconds}{'.5' if rest else ''}" if microseconds else ""
    return f"{day}*{_MILLISECONDS}{clock}"


def _tidy_blanks(text: str) -> str:
    return f"TRIM({_substitute(text, BLANKS.replace(' ', ''), ' ')})"


def _substitute(text: str, olds: Iterable[str], new: str) -> str:
    """``olds`` are marks, or units that hold no quote."""
    for old in olds:
        literal = f'"{old}"' if old.isprintable() and old != '"' else f"_xlfn.UNICHAR({ord(old)})"
        text = f'SUBSTITUTE({text},{literal},"{new}")'
    return text
