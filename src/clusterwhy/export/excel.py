"""Rules or a scorecard as a workbook of live formulas: a form for one row, and a sheet for pasting many."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name, xl_rowcol_to_cell

from ..data.categories import Cell
from ..data.column import Column
from ..data.operands import operand_of
from ..io.write_workbook import MOST_CHARACTERS, MOST_COLUMNS, MOST_ROWS, write_cell
from ..models.ruleset import RuleSet
from ..models.score_wording import accuracy_words, fewest_answers, instructions, table_lines
from ..models.scoretable import ScoreTable
from ..models.wording import answer_words, rule_lines
from ..support.errors import InputError, check_between, check_whole
from ..support.writing import PathLike, check_output, check_unknown_inputs, replacing
from .excel_answers import BASE_ROW, FIRST_OUTCOME, POINTS, AnswerFormulas, work_out
from .excel_formulas import LISTS, Lists, Working

ONE_ROW, MANY_ROWS, WORKING = "One row", "Many rows", "Working"

_ROW = "\0"  # Stands for the row's number in a formula that is repeated down a sheet.
_HIT_RATE = "Hit rate"
_MOST_PASTED_COLUMNS = 2000  # Bounds the search for a column's name.
_FIRST_INPUT = 6  # The row of the form, from 0.
_NARROWEST, _WIDEST = 12, 50  # Of a column, in characters.
_HINT_WIDTH, _CHECK_WIDTH, _DATE_WIDTH = 28, 36, 18  # These fit the form's hints, a row's check, and a date and time.
_ANSWER_HEIGHT = 32  # In points, to set it apart from the remarks round it.
_INPUT = {"bg_color": "#FFF8DC", "border": 1, "border_color": "#C8C8C8", "align": "left"}
_STYLES: dict[str, dict[str, Any]] = {
    "plain": {},
    "title": {"bold": True, "font_size": 14},
    "remark": {"font_color": "#666666"},
    "label": {"text_wrap": True, "valign": "top"},
    "heading": {"bold": True, "bottom": 1, "text_wrap": True},
    "outcome": {"bold": True, "bottom": 1, "text_wrap": True, "align": "right"},
    "answer": {"bold": True, "font_size": 14, "bg_color": "#DDEBF7", "align": "left", "valign": "vcenter"},
    "result": {"bg_color": "#DDEBF7", "align": "left"},
    "chosen": {"bold": True, "bg_color": "#DDEBF7"},
    "warning": {"font_color": "#B00020"},
    "total": {"bold": True, "top": 1},
    "share": {"num_format": "0%"},
    "row share": {"num_format": "0%", "bg_color": "#DDEBF7", "align": "left"},
    "name": {**_INPUT, "bold": True},
    "number": _INPUT,
    "text": {**_INPUT, "num_format": "@"},  # Or a category such as 1-2 would turn into a date.
    "date": {**_INPUT, "num_format": "yyyy-mm-dd"},
    "moment": {**_INPUT, "num_format": "yyyy-mm-dd hh:mm:ss"},
    "clock": {**_INPUT, "num_format": "[h]:mm:ss"},
}


def to_excel(model: RuleSet | ScoreTable, path: PathLike, *, n_rows: int, overwrite: bool) -> None:
    """Write the workbook. It lists every category of the model's columns, so the model must have passed the gate."""
    check_output(path)
    if Path(path).suffix.lower() != ".xlsx":
        raise InputError(f"The name of a workbook must end in .xlsx, and '{path}' does not.")
    if not overwrite:
        check_unknown_inputs(path)
    check_whole("n_rows", n_rows, 1)
    check_between("n_rows", n_rows, 1, MOST_ROWS - 1)
    with Workbook(content := BytesIO(), {"in_memory": True}) as book:
        _FormulaWriter(book, model).write(n_rows)
    with replacing(path) as scratch:
        scratch.write_bytes(content.getvalue())


class _FormulaSheet:
    """A worksheet on which text is never taken for a formula, a link or markup."""

    def __init__(self, book: Workbook, name: str, styles: dict[str, Any]) -> None:
        self.native, self._styles = book.add_worksheet(name), styles

    def put(self, row: int, at: int, cells: Sequence[Cell], style: str = "plain") -> None:
        """Constants, side by side."""
        for place, cell in enumerate(cells, at):
            if isinstance(cell, str) and len(cell) > MOST_CHARACTERS:
                raise InputError(f"A cell holds at most {MOST_CHARACTERS:,} characters, so not '{cell[:20]}...'.")
            write_cell(self.native, row, place, cell, self._styles[style])

    def calculate(self, row: int, at: int, formulas: Sequence[str], style: str = "plain") -> None:
        """Formulas, side by side. Without a stored result, LibreOffice too works them out on opening."""
        for place, formula in enumerate(formulas, at):
            self.native.write_formula(row, place, formula.replace(_ROW, str(row + 1)), self._styles[style], "")

    def highlight(self, area: tuple[int, int, int, int], test: str) -> None:
        self.native.conditional_format(*area, {"type": "formula", "criteria": test, "format": self._styles["chosen"]})


class _FormulaWriter:
    def __init__(self, book: Workbook, model: RuleSet | ScoreTable) -> None:
        self.book, self.model, self.lists = book, model, Lists()
        self.styles = {name: book.add_format(style) for name, style in _STYLES.items()}
        columns = model.inputs if isinstance(model, RuleSet) else tuple(item.column for item in model.items)
        # The words or choices of one column share its input cell. On a scorecard's form, each has a line of points.
        self.inputs = {column.input_name: column for column in columns}
        self.columns = tuple(self.inputs.values())
        self.lines = self.columns if isinstance(model, RuleSet) else columns
        # An empty text, or no choice, is an answer too.
        self.questions = [column for column in self.columns if column.term is None]
        self.titles = dict(model.titles) if isinstance(model, ScoreTable) else {}
        outcomes = model.outcomes if isinstance(model, ScoreTable) else ()
        self.outcomes = [answer_words(outcome, model.task) for outcome in outcomes]

    def write(self, n_rows: int) -> None:
        form, many = self._add_sheet(ONE_ROW), self._add_sheet(MANY_ROWS)
        if isinstance(self.model, ScoreTable):
            self._write_points(self._add_sheet(POINTS), self.model)
        self._write_form(form, self._add_sheet(WORKING))
        self._write_many(many, n_rows)
        lists = self._add_sheet(LISTS)
        _check_width(len(self.lists.columns))
        for at, (title, cells) in enumerate(self.lists.columns):
            lists.put(0, at, [title], "heading")
            lists.native.set_column(at, at, _width([title, *cells]))
            for row, cell in enumerate(cells, 1):
                lists.put(row, at, [cell])

    def _add_sheet(self, name: str) -> _FormulaSheet:
        sheet = _FormulaSheet(self.book, name, self.styles)
        sheet.native.set_landscape()
        sheet.native.fit_to_pages(1, 0)
        return sheet

    def _write_form(self, form: _FormulaSheet, steps: _FormulaSheet) -> None:
        rows = {column.name: row for row, column in enumerate(self.lines, _FIRST_INPUT)}
        working = Working(
            self.lists,
            locate=lambda index: f"{WORKING}!$B${index + 2}",
            find=lambda column: f"'{ONE_ROW}'!$B${rows[self.inputs[column.input_name].name] + 1}",
        )
        answer, end = work_out(self.model, working), _FIRST_INPUT + len(rows)
        is_ready, remark = self._judge_form(working, end)
        shown = f'IF({is_ready},{{}},"")' if rows else "{}"
        form.native.hide_gridlines(2)
        form.native.set_column(0, 0, _width([self.model.target, _HIT_RATE, *map(self._title, rows)]))
        form.native.set_column(1, 2, _HINT_WIDTH)
        form.native.set_row(3, _ANSWER_HEIGHT)
        form.put(0, 0, ["Typing tool" if self.outcomes else "Rules"], "title")
        form.put(1, 0, ["Fill in the yellow cells. An empty one is a missing value."], "remark")
        form.calculate(4, 1, [remark], "warning")
        form.put(3, 0, [self.model.target], "answer")
        form.calculate(3, 1, [shown.format(answer.outcome)], "answer")
        form.put(_FIRST_INPUT - 1, 0, ["Question", "Answer", ""], "heading")
        for column in self.lines:
            if column in self.columns:
                self._write_input(form, rows[column.name], column, working)
            if column.term is not None and self.outcomes:
                form.put(rows[column.name], 2, [column.name], "remark")
        if isinstance(self.model, RuleSet):
            form.native.merge_range(end + 1, 0, end + 1, 2, None, self.styles["heading"])
            form.put(end + 1, 0, ["The first rule that holds gives the answer"], "heading")
            form.calculate(3, 2, [shown.format(f'"by rule "&{answer.rule}')], "remark")
            self._write_rules(form, end + 2, self.model)
        else:
            self._write_scores(form, end, self.model, answer, shown)
        steps.put(0, 0, [f"Step for the sheet {ONE_ROW}", "Result"], "heading")
        steps.native.set_column(0, 1, _width([step.title for step in working.steps]))
        for row, step in enumerate(working.steps, 1):
            steps.put(row, 0, [step.title])
            steps.calculate(row, 1, [step.formula])

    def _title(self, name: str) -> str:
        return self.titles.get(name, name)[:MOST_CHARACTERS]

    def _judge_form(self, working: Working, end: int) -> tuple[str, str]:
        """Whether the form has enough to answer, and a formula that says what is amiss."""
        is_started = working.add("A value is filled in", f"COUNTA('{ONE_ROW}'!$B${_FIRST_INPUT + 1}:$B${end})>0")
        _, is_readable, n_blank = self._find_faults(working)
        fewest = fewest_answers(len(self.questions)) if self.outcomes else 0  # A rule may need only one answer.
        are_enough = f"{n_blank}<={len(self.questions) - fewest}"
        is_ready = working.add("There is an answer", f"AND({is_started},{is_readable},{are_enough})")
        remark = f'{self._blank_words(n_blank)}&IF({are_enough},"",". Fill in at least {fewest}.")'
        return is_ready, f'IF({is_readable},IF({is_started},{remark},""),"Correct the answer that is marked in red.")'

    def _find_faults(self, working: Working) -> tuple[str, str, str]:
        """The place of the first doubtful cell or one past the last, whether the row is readable, and its blanks.

        Where rare categories were withheld, one that is not listed may be a fitted one, and so is readable.
        """
        doubts = [working.is_doubtful(operand_of(column)) for column in self.columns]
        faults = [doubt for column, doubt in zip(self.columns, doubts, strict=True) if not column.n_withheld]
        blanks = [f'IF({working.value(operand_of(column))}="",1,0)' for column in self.questions]
        doubtful = working.add("First doubtful cell", working.first(doubts))
        faulty = doubtful if faults == doubts else working.add("First faulty cell", working.first(faults))
        return doubtful, f"{faulty}>{len(faults)}", working.add("Blank answers", working.call("SUM", blanks or ["0"]))

    def _blank_words(self, n_blank: str) -> str:
        return f'IF({n_blank}=0,"","Blank: "&{n_blank}&" of {len(self.questions)} answers")'

    def _write_input(self, form: _FormulaSheet, row: int, column: Column, working: Working) -> None:
        style, hint = _describe_input(column)
        form.put(row, 0, [self._title(column.input_name)], "label")
        form.native.write_blank(row, 1, None, self.styles[style])
        doubt = "Not in the list" if column.kind == "category" else "Unreadable"
        prompt = f'IF(ISBLANK($B${row + 1}),"{hint}","")'
        form.calculate(row, 2, [f'IF({working.is_doubtful(operand_of(column))},"{doubt}",{prompt})'], "remark")
        warning = {"type": "cell", "criteria": "==", "value": f'"{doubt}"', "format": self.styles["warning"]}
        form.native.conditional_format(row, 2, row, 2, warning)
        if column.categories:
            choices = self.lists.add(column.name, column.categories)
            form.native.data_validation(row, 1, row, 1, {"validate": "list", "source": choices, "show_error": False})

    def _write_rules(self, form: _FormulaSheet, top: int, rules: RuleSet) -> None:
        for number, line in enumerate(rule_lines(rules), 1):
            form.put(top + number - 1, 0, [f"{number}. {line}"[:MOST_CHARACTERS]])
        form.highlight((top, 0, top + len(rules) - 1, 2), f'=$C$4="by rule "&(ROW()-{top})')

    def _write_scores(
        self, form: _FormulaSheet, end: int, scores: ScoreTable, answer: AnswerFormulas, shown: str
    ) -> None:
        first, last = 3, 2 + len(self.outcomes)
        form.native.set_column(first, last, _width([word for name in self.outcomes for word in name.split()]))
        form.put(_FIRST_INPUT - 1, first, self.outcomes, "outcome")
        base, *by_column = answer.points
        for row, formulas in enumerate([*by_column, base], _FIRST_INPUT):
            form.calculate(row, first, [shown.format(formula) for formula in formulas])
        form.put(end, 0, ["Start with"])
        form.put(end + 1, 0, ["Score", "", ""], "total")
        form.calculate(end + 1, first, [shown.format(total) for total in answer.totals], "total")
        form.put(end + 2, 0, ["Probability"])
        form.calculate(end + 2, first, [shown.format(share) for share in answer.probabilities], "share")
        if scores.fidelity is not None:
            form.put(2, 0, [accuracy_words(scores)], "remark")
        if scores.hit_rates:
            form.put(end + 4, 0, [_HIT_RATE])
            form.put(end + 4, 1, [f"The share of each {scores.task}'s held-out rows that got it"], "remark")
            form.put(end + 4, first, ["" if rate is None else rate for rate in scores.hit_rates], "share")
        totals = f"$D${end + 2}:{xl_rowcol_to_cell(end + 1, last, True, True)}"
        form.highlight((end + 1, first, end + 2, last), f"=MATCH(MAX({totals}),{totals},0)=COLUMN()-{first}")

    def _write_points(self, sheet: _FormulaSheet, scores: ScoreTable) -> None:
        lines = list(table_lines(scores, self._title))
        sheet.put(0, 0, ["Column", "Value"], "heading")
        sheet.put(0, FIRST_OUTCOME, self.outcomes, "outcome")
        for row, (name, level, points) in enumerate(lines, BASE_ROW):
            sheet.put(row, 0, [name, level[:MOST_CHARACTERS]], "label")
            sheet.put(row, FIRST_OUTCOME, points)
        for row, sentence in enumerate(instructions(scores), BASE_ROW + len(lines) + 1):
            sheet.put(row, 0, [sentence], "remark")
        sheet.native.set_column(0, 0, _width([line[0] for line in lines]))
        sheet.native.set_column(1, 1, _width([line[1] for line in lines]))
        sheet.native.set_column(FIRST_OUTCOME, FIRST_OUTCOME + len(self.outcomes) - 1, _NARROWEST)
        sheet.native.freeze_panes(1, 0)

    def _write_many(self, sheet: _FormulaSheet, n_rows: int) -> None:
        """The results, then the hidden steps, and then the pasted table, whose columns are found by their names."""
        titles = [self.model.target, *(self.outcomes or ["Rule"]), "Check"]
        # The steps' formulas point to the table after them, so a first pass counts them.
        start = len(titles) + len(self._work_out_many(len(titles), 0)[0].steps)
        _check_width(start + _MOST_PASTED_COLUMNS)
        working, results = self._work_out_many(len(titles), start)
        sheet.put(1, 0, titles, "heading")
        sheet.put(1, len(titles), [step.title for step in working.steps])
        sheet.put(1, start, list(self.inputs), "name")
        corner, last = xl_rowcol_to_cell(1, start), n_rows + 2
        pasted = f"${xl_col_to_name(start)}:${xl_col_to_name(start + _MOST_PASTED_COLUMNS - 1)}"
        has_more = f"COUNTA(INDEX({pasted},COUNTA($B:$B)+2,0))>0"  # In the row below the last formula.
        advice = "Paste your table, with its names, on the first yellow cell."
        sheet.calculate(
            0, 0, [f'IF({has_more},"Some rows have no answer: fill the blue rows down.","{advice}")'], "remark"
        )
        for at, column in enumerate(self.columns, len(titles)):
            sheet.calculate(0, at, [self._find_name(column, start)])
        for row in range(2, last):
            sheet.calculate(row, 0, results[:1], "result")
            sheet.calculate(row, 1, results[1:-1], "row share" if self.outcomes else "result")
            sheet.calculate(row, len(titles) - 1, results[-1:], "warning")
            sheet.calculate(row, len(titles), [step.formula for step in working.steps])
        sheet.native.set_column(0, 0, _width([self.model.target, *self.outcomes]))
        sheet.native.set_column(1, len(titles) - 2, _NARROWEST)
        sheet.native.set_column(len(titles) - 1, len(titles) - 1, _CHECK_WIDTH)
        sheet.native.set_column(len(titles), start - 1, _NARROWEST, None, {"level": 1, "hidden": True})
        for at, column in enumerate(self.columns, start):
            sheet.native.set_column(at, at, max(_width([column.name, *column.categories]), _DATE_WIDTH))
        sheet.native.freeze_panes(2, 1)
        sheet.native.set_selection(corner)

    def _find_name(self, column: Column, start: int) -> str:
        """The place of a column in the pasted table, or 0 unless just one has its name."""
        names = f"${xl_col_to_name(start)}$2:${xl_col_to_name(start + _MOST_PASTED_COLUMNS - 1)}$2"
        is_named = f"EXACT(TRIM({names}),TRIM({self.lists.add('Column', [column.input_name])}))"
        return f"IF(SUMPRODUCT(--{is_named})=1,SUMPRODUCT({is_named}*(COLUMN({names})-MIN(COLUMN({names}))+1)),0)"

    def _work_out_many(self, first: int, start: int) -> tuple[Working, list[str]]:
        """The steps of a row, which stand from the column ``first`` on, and the formulas for its results."""
        pasted = f"${xl_col_to_name(start)}{_ROW}:${xl_col_to_name(start + _MOST_PASTED_COLUMNS - 1)}{_ROW}"
        places = {column.input_name: f"${xl_col_to_name(at)}$1" for at, column in enumerate(self.columns, first)}
        working = Working(
            self.lists,
            locate=lambda index: f"${xl_col_to_name(first + index)}{_ROW}",
            find=lambda column: f"INDEX({pasted},1,MAX(1,{places[column.input_name]}))",
        )
        answer = work_out(self.model, working)
        names = self.lists.add("Columns", list(self.inputs) or [""])
        absent = working.add("First absent column", working.first([f"{place}=0" for place in places.values()]))
        doubtful, is_readable, n_blank = self._find_faults(working)
        is_filled = working.add("A value is filled in", f"COUNTA({pasted})>0")
        is_ready = working.add("There is an answer", f"AND({is_filled},{absent}>{len(places)},{is_readable})")
        shown = [answer.outcome, *(answer.probabilities or [answer.rule])]
        results = [f'IF({is_ready},{formula},"")' for formula in shown]
        check = (
            f'IF({doubtful}>{len(places)},{self._blank_words(n_blank)},"Unreadable or new: "&INDEX({names},{doubtful}))'
        )
        check = f'IF({absent}>{len(places)},{check},"Needs one column named "&INDEX({names},{absent}))'
        return working, [*results, f'IF({is_filled},{check},"")']


def _describe_input(column: Column) -> tuple[str, str]:
    """The style of a column's input cell, and a hint that holds none of the user's text but a unit."""
    if column.term is not None:
        return "text", "Any text" if column.is_word else "The choices, as the table lists them"
    if column.kind == "category":
        return "text", "Choose from the list"
    if column.clock:
        return "clock", f"A {column.clock}, such as 08:30"
    if column.kind == "number":
        return "number", f"A number, in {column.unit}" if column.unit else "A number"
    if column.whole:
        return "date", "A date"
    return "moment", "A date and time, in UTC" if column.storage == "instant" else "A date and time"


def _width(cells: Sequence[Cell]) -> int:
    return min(max(_NARROWEST, *(len(str(cell)) + 2 for cell in cells)), _WIDEST)


def _check_width(n_columns: int) -> None:
    if n_columns > MOST_COLUMNS:
        raise InputError(f"This would need {n_columns:,} columns, but a sheet has {MOST_COLUMNS:,}. Use fewer rules.")
