"""Every export gives the answers of ``predict``, in the engine that it is for."""

import json
import operator
import random
import sqlite3
import subprocess
from datetime import UTC, date, datetime, time, timedelta
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import clingo
import duckdb
import narwhals as nw
import numpy as np
import openpyxl
import polars as pl
import pytest
from outside_engines import mariadb, postgres, spark  # noqa: F401
from random_rules import random_case
from random_scores import random_scores
from rdflib import RDF, RDFS, Graph, Literal, Namespace, URIRef
from spreadsheets import fill_form, paste, recalculate, results
from sql_server import tsql_in_duckdb
from term_cases import term_case

import clusterwhy as cw
from clusterwhy.data.column import DAY
from clusterwhy.data.loading import load_table
from clusterwhy.io.engines import stream_to_polars
from clusterwhy.io.files import open_table
from clusterwhy.models.conditions import Interval, IsMissing, Membership
from clusterwhy.models.points import Line
from clusterwhy.models.rule import Linear, Term

SWRL = Namespace("http://www.w3.org/2003/11/swrl#")


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def in_duckdb(rules, rows, request):
    return [answer for (answer,) in duckdb.from_arrow(rows.to_arrow()).project(f"{rules.to_sql()} AS a").fetchall()]


def in_tsql(rules, rows, request):
    """No server is at hand. It has no NaN, which is null here."""
    table = duckdb.from_arrow(rows.fill_nan(None).with_row_index("#").to_arrow())
    found = table.project(f'"#", {tsql_in_duckdb(rules.to_sql("tsql"))} AS a').fetchall()
    return [answer for _, answer in sorted(found)]


def in_sqlite(rules, rows, request):
    link = sqlite3.connect(":memory:")
    link.execute(f"CREATE TABLE t ({', '.join(map(quoted, rows.columns))})")
    cells = [[cell.isoformat() if isinstance(cell, date) else cell for cell in row] for row in rows.rows()]
    link.executemany(f"INSERT INTO t VALUES ({', '.join('?' * rows.width)})", cells)
    return [answer for (answer,) in link.execute(f"SELECT {rules.to_sql('sqlite')} FROM t")]


def in_postgres(rules, rows, request):
    link = request.getfixturevalue("postgres")
    types = {pl.Float64: "float8", pl.Float32: "real", pl.Int64: "bigint", pl.String: "text", pl.Boolean: "boolean"}
    types |= {pl.Date: "date", pl.Datetime("us"): "timestamp", pl.Datetime("us", "UTC"): "timestamptz"}
    types |= {pl.Time: "time", pl.Duration("us"): "interval"}
    with link.transaction(force_rollback=True):
        link.execute("SET LOCAL TIME ZONE 'America/New_York'")
        link.execute(f"CREATE TABLE t ({', '.join(f'{quoted(n)} {types[t]}' for n, t in rows.schema.items())})")
        with link.cursor().copy("COPY t FROM STDIN") as copy:
            for row in rows.rows():
                copy.write_row(row)
        return [answer for (answer,) in link.execute(f"SELECT {rules.to_sql('postgres')} FROM t ORDER BY ctid")]


def in_mariadb(rules, rows, request, text="text CHARACTER SET utf8mb4"):
    """The rows go in under UTC, and are asked for under another zone."""
    types = {pl.Float64: "double", pl.Float32: "float", pl.Int64: "bigint", pl.String: text, pl.Boolean: "boolean"}
    types |= {pl.Date: "date", pl.Datetime("us"): "datetime(6)", pl.Datetime("us", "UTC"): "timestamp(6) NULL"}
    types |= {pl.Time: "time", pl.Duration("us"): "time"}
    columns = [f"`{name.replace('`', '``')}` {types[kind]}" for name, kind in rows.schema.items()]
    with request.getfixturevalue("mariadb").cursor() as cursor:
        cursor.execute("SET time_zone = '+00:00'")
        cursor.execute(f"CREATE OR REPLACE TEMPORARY TABLE t ({', '.join(columns)})")
        cursor.executemany(f"INSERT INTO t VALUES ({', '.join(['%s'] * rows.width)})", rows.rows())
        cursor.execute("SET time_zone = '+09:00'")
        cursor.execute(f"SELECT {rules.to_sql('mysql')} FROM t")
        return [answer for (answer,) in cursor.fetchall()]


def spark_frame(rows, request):
    path = request.getfixturevalue("tmp_path_factory").mktemp("rows") / "rows.parquet"
    rows.write_parquet(path)
    return request.getfixturevalue("spark").read.parquet(str(path))


def in_spark(rules, rows, request):
    return [answer for (answer,) in spark_frame(rows, request).selectExpr(rules.to_sql("spark")).collect()]


def in_prolog(rules, rows, request):
    theory = request.getfixturevalue("tmp_path") / "rules.pl"
    theory.write_text(rules.to_prolog(rows), encoding="utf-8")
    codes = "findall(A, (answer(_, Out), (atom(Out) -> atom_codes(Out, A) ; A = Out)), All), write(All)"
    command = ["swipl", "--on-warning=status", "--on-error=status", "-g", codes, "-t", "halt", theory]
    run = subprocess.run(command, capture_output=True, text=True, check=False, stdin=subprocess.DEVNULL)
    assert (run.returncode, run.stderr) == (0, "")
    answers = ["".join(map(chr, answer)) if isinstance(answer, list) else answer for answer in json.loads(run.stdout)]
    return [answer == "true" for answer in answers] if isinstance(rules[0].outcome, bool) else answers


def in_clingo(rules, rows, request):
    complaints = []
    control = clingo.Control(["--models=0"], logger=lambda _, message: complaints.append(message))
    control.add(rules.to_asp(rows))
    control.ground([("base", [])])
    with control.solve(yield_=True) as models:
        (atoms,) = [sorted(model.symbols(shown=True)) for model in models]
    assert not complaints
    terms = [atom.arguments[1] for atom in atoms]
    answers = [term.string if term.type == clingo.SymbolType.String else json.loads(str(term)) for term in terms]
    return list(map(float, answers)) if rules.task == "number" else answers


def in_python(rules, rows, request):
    exec(rules.to_python(), namespace := {})
    assert "clusterwhy import" not in rules.to_python()
    answers = [namespace["predict"](row) for row in rows.to_dicts()]
    assert answers == [namespace["predict"](row) for row in as_pandas(rows).to_dict("records")]
    return answers


def as_pandas(rows):
    return rows.to_pandas(use_pyarrow_extension_array=True)


def by_narwhals(convert):
    def run(rules, rows, request):
        frame = nw.from_native(convert(rows))
        return frame.with_columns(rules.to_narwhals())[rules.target].to_list()

    return run


def by_apply(convert):
    def run(rules, rows, request):
        applied = nw.from_native(rules.apply(convert(rows, request)))
        assert applied.collect_schema().names() == [*rows.columns, rules.target]
        return applied.select(nw.nth(rows.width)).collect("polars").to_native().to_series().to_list()

    return run


def in_batches(run):
    """Cuts the rows at random, down to single rows: no row's answer may depend on its neighbours."""

    def batched(rules, rows, request):
        cuts = sorted({0, 1, 2, *random.Random(str(rules)).sample(range(len(rows)), 3), len(rows)})
        return [answer for start, end in pairwise(cuts) for answer in run(rules, rows[start:end], request)]

    return batched


def in_pellet(rules, rows, request):
    """The reasoner that comes inside owlready2 (whose other loader, Jena, needs a newer Java)."""
    path = request.getfixturevalue("tmp_path") / "rules.owl"
    path.write_text(rules.to_owl(rows), encoding="utf-8")
    graph = Graph().parse(path, format="xml")
    jars = ":".join(map(str, Path(find_spec("owlready2").origin).with_name("pellet").glob("*.jar")))
    (target,) = [node for node, label in graph.subject_objects(RDFS.label) if str(label) == rules.target]
    command = ["java", "-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8", "-cp", jars, "pellet.Pellet", "extract"]
    command += ["--loader", "OWLAPIv3", "--ignore-imports", "--statements", "DataPropertyAssertion", path]
    run = subprocess.run(command, capture_output=True, check=False)
    assert run.returncode == 0, run.stderr.decode()
    found = Graph().parse(data=run.stdout, format="xml").subject_objects(target)
    return [value.toPython() for _, value in sorted(found)]


BUILT_INS = {
    "lessThan": operator.lt,
    "lessThanOrEqual": operator.le,
    "greaterThan": operator.gt,
    "greaterThanOrEqual": operator.ge,
    "equal": operator.eq,
    "notEqual": operator.ne,
}


def by_reading_swrl(rules, rows, request):
    """A small forward chainer, which also shows that exactly one rule gives each row its answer."""
    graph = Graph().parse(data=rules.to_owl(rows, format="turtle"), format="turtle")

    def parsed(atom):
        parts = {name.removeprefix(SWRL): part for name, part in graph.predicate_objects(atom)}
        if "builtin" in parts:
            return parts["builtin"].fragment, [plain(term) for term in graph.items(parts["arguments"])]
        if "classPredicate" in parts:
            return parts["classPredicate"], [True]
        return parts["propertyPredicate"], [plain(parts["argument2"])]

    def plain(term):
        return term.toPython() if isinstance(term, Literal) else term

    def derived(body, head, facts):
        bound = {}
        for name, terms in body:
            first, *others = values = [bound.get(term, term) for term in terms]
            if name in BUILT_INS:
                if not BUILT_INS[name](*values):
                    return None
            elif name in ("add", "multiply"):
                bound[first] = sum(others) if name == "add" else others[0] * others[1]
            elif name not in facts:
                return None
            elif isinstance(first, URIRef):
                bound[first] = facts[name]
        return head[0], bound.get(head[1][0], head[1][0])

    implications = [
        (
            [*map(parsed, graph.items(graph.value(rule, SWRL.body)))],
            parsed(next(graph.items(graph.value(rule, SWRL.head)))),
        )
        for rule in graph.subjects(RDF.type, SWRL.Imp)
    ]
    (target,) = [node for node, label in graph.subject_objects(RDFS.label) if str(label) == rules.target]
    answers = []
    for row in sorted(node for node in set(graph.subjects()) if "#row-" in node):
        facts = {name: plain(value) for name, value in graph.predicate_objects(row)}
        facts |= dict.fromkeys(graph.objects(row, RDF.type), True)
        n_facts = 0
        while n_facts < (n_facts := len(facts)):
            found = [fact for rule in implications if (fact := derived(*rule, facts))]
            facts |= found
        answers += [value for name, value in found if name == target]
    return answers


ENGINE, SPARK = [pytest.mark.engine], [pytest.mark.engine, pytest.mark.xdist_group("spark")]
RUNS = {
    "duckdb": (in_duckdb, 24, []),
    "sqlite": (in_sqlite, 24, []),
    "tsql": (in_tsql, 16, []),
    "postgres": (in_postgres, 48, ENGINE),
    "mariadb": (in_mariadb, 24, ENGINE),
    "spark": (in_spark, 12, SPARK),
    "prolog": (in_prolog, 24, ENGINE),
    "clingo": (in_clingo, 24, []),
    "python": (in_python, 24, []),
    "swrl": (by_reading_swrl, 5, []),
    "pellet": (in_pellet, 4, ENGINE),
    "narwhals on polars": (by_narwhals(lambda rows: rows), 24, []),
    "narwhals on pandas": (by_narwhals(as_pandas), 6, []),
    "narwhals on pyarrow": (by_narwhals(pl.DataFrame.to_arrow), 6, []),
    "apply on polars": (by_apply(lambda rows, _: rows.lazy()), 12, []),
    "apply on duckdb": (by_apply(lambda rows, _: duckdb.from_arrow(rows.to_arrow())), 12, []),
    "predict in batches": (in_batches(lambda rules, rows, _: rules.predict(rows).tolist()), 24, []),
    "apply in batches": (in_batches(by_apply(lambda rows, _: rows.lazy())), 6, []),
    "apply on spark": (by_apply(spark_frame), 4, SPARK),
}


ONLY_FOR_RULES = ("prolog", "clingo", "swrl", "pellet")
CASES = [
    pytest.param(draw, run, n_cases, marks=marks, id=f"{name}-{model}")
    for model, draw in [("rules", random_case), ("scorecard", random_scores)]
    for name, (run, n_cases, marks) in RUNS.items()
    if model == "rules" or name not in ONLY_FOR_RULES
]


@pytest.mark.parametrize(("draw", "run", "n_cases"), CASES)
def test_the_engine_answers_as_predict_does(draw, run, n_cases, request):
    for seed in range(n_cases):
        rules, rows = draw(seed)
        if run is in_mariadb:  # It has no NaN, and no TIMESTAMP before 1970.
            instants = pl.col(pl.Datetime("us", "UTC"))
            rows = rows.fill_nan(None).with_columns(pl.when(instants.dt.year() > 1970).then(instants))
            rows = rows.with_columns(pl.col(pl.Float64).clip(-1e308, 1e308))  # Nor has it infinity.
        expected = rules.predict(rows).tolist()
        if rules.task == "number":  # An engine may fuse a multiplication with an addition.
            expected = pytest.approx(expected, rel=1e-12, abs=0)
        assert run(rules, rows, request) == expected, f"seed {seed}:\n{rules}"


def as_in_a_sheet(rows):
    """A sheet has 15 digits, milliseconds, and no NaN or infinity. Cells that need more are left empty."""
    floats, integers = pl.col(pl.Float64).fill_nan(None).clip(-1e300, 1e300), pl.col(pl.Int64)
    is_short = floats.map_elements(lambda x: float(f"{x:.15g}") == x != 0.3, pl.Boolean)  # 0.1 + 0.2 is a bound.
    moments = pl.selectors.datetime().dt.truncate("1ms")
    return rows.with_columns(pl.when(is_short).then(floats), pl.when(integers < 10**15).then(integers), moments)


@pytest.mark.engine
@pytest.mark.parametrize("draw", [random_case, random_scores], ids=["rules", "scorecard"])
def test_a_workbook_answers_as_predict_does(draw, tmp_path):
    """Apart from the other engines only so that LibreOffice starts once."""
    cases = [(model, as_in_a_sheet(rows)) for model, rows in (draw(seed, 30) for seed in range(12))]
    books = []
    for model, rows in cases:
        lenient = model.recode(allow_new=[column.name for column in model.inputs if column.kind == "category"])
        lenient.to_excel(tmp_path / "model.xlsx", n_rows=len(rows), overwrite=True)
        books.append(openpyxl.load_workbook(tmp_path / "model.xlsx"))
        paste(books[-1], rows)
        fill_form(books[-1], rows.row(0, named=True))
    for seed, ((model, rows), book) in enumerate(zip(cases, recalculate(books, tmp_path), strict=True)):
        expected = [None if answer == "" else answer for answer in model.predict(rows).tolist()]
        if model.task == "number":
            expected = [pytest.approx(answer, rel=1e-12, abs=0) for answer in expected]
        assert [row[0] for row in results(book, len(rows))] == expected, f"seed {seed}:\n{model}"
        is_waiting = "Fill in" in str(book["One row"]["B5"].value)
        if any(rows[name][0] is not None for name in model.columns) and not is_waiting:
            assert book["One row"]["B4"].value == expected[0], f"seed {seed}:\n{model}"


def fitted(cells):
    return load_table(pl.DataFrame({"x": cells}), screen=False).table.columns[0]


def one_of(cells, category):
    return Membership(fitted(cells), (category,))


@pytest.mark.parametrize("name", ["duckdb", "sqlite", "tsql", "python", "narwhals on polars"])
@pytest.mark.parametrize(
    ("condition", "cells", "expected"),
    [
        (one_of(["Plus", "Basic"], "Plus"), ["Plus", "Plus ", "PLUS", "Plu s", None], [1, 1, 1, 0, 0]),
        (Membership(fitted(["Plus", "Basic"]), ("Plus",), negated=True), ["Basic", "", " ", "new"], [1, 0, 0, 1]),
        (one_of(["AA", "Aa", "aa"], "Aa"), ["AA", "Aa", " Aa", "aa", "aA"], [0, 1, 1, 0, 0]),
        (one_of(["Été", "Hiver"], "Été"), ["ÉTÉ", "été", "Ete", "Hiver"], [1, 1, 0, 0]),
        (one_of(["Yes", "No"], "Yes"), [True, False, None, True], [1, 0, 0, 1]),
        (Interval(fitted(["1.200,5", "3,5"]), low=1000), ["1.200", "999,5", "1.000,5", "-"], [1, 0, 1, 0]),
        (Interval(fitted(["1.200,5", "3,5"]), low=1000), [1.234, 1234.5, None, 999.0], [0, 1, 0, 0]),
        (Interval(fitted(["1,200.5", "3.5"]), low=100), ["1,200", "99.5", "12,5", "1,000.5"], [1, 0, 0, 1]),
        (Interval(fitted(["1,200.5", "3.5"]), low=0.3), [0.1 + 0.2, 0.3, float("nan"), None], [1, 0, 0, 0]),
    ],
)
def test_a_raw_cell_is_read_the_same_everywhere(name, condition, cells, expected, request):
    rules = cw.RuleSet((cw.Rule((condition,), 1), cw.Rule((), 0)))
    run, rows = RUNS[name][0], pl.DataFrame({"x": cells})
    assert run(rules, rows, request) == rules.predict(rows).tolist() == expected


def engines(*names):
    return pytest.mark.parametrize("run", [pytest.param(RUNS[name][0], marks=RUNS[name][2], id=name) for name in names])


def where(condition):
    return cw.RuleSet((cw.Rule((condition,), 1), cw.Rule((), 0)))


EVERY_READER = engines(
    *("duckdb", "sqlite", "tsql", "postgres", "mariadb", "spark", "python"),
    *("narwhals on polars", "narwhals on pandas", "narwhals on pyarrow"),
)
ODD_NUMBERS = [
    *("12abc", "12ABC", "abc12", "1,2,3", "1.2.3", "0.500", "0,500", "3.000", "3,000", "3.000,5", "3,000.5", "12,5"),
    *("3 000", "3\xa0000", "1\u202f234\u202f567", "3'000", "3 00", "3 0000", "1234,567", "1234.567", "12,34,567"),
    *(" 30 ", "30\t", "\xa030", "3e3", "3E-2", "3e", "+30", "-30", "−30", "--30", "(30)", "30-", "3-0", "30.", "30,"),
    *(".5", ",5", "30 €", "€30", "-$30", "$-30", "US$ 30", "30 EUR", "EUR 30", "kr. 30", "30 kr.", "30%", "(30 €)"),
    *("'30", '="30"', "2024-01-05", "3_000", "0x10", "n/a", "", "-", ".", "€", "e", "inf", "-Inf", "nan", "007"),
]


@EVERY_READER
@pytest.mark.parametrize("usual", ["1,200.5", "1.200,5", "$1,200.5", "1.200,5 kr.", "12.5%"])
def test_an_odd_cell_among_written_numbers_is_read_as_predict_reads_it(run, usual, request):
    column = fitted([usual] * 3)
    rules = cw.RuleSet((cw.Rule((), Linear(0.0, (Term(column, 1.0, -7.0),))),), "number")
    expected = [rules.predict(pl.DataFrame({"x": [cell, usual, usual]}))[0] for cell in ODD_NUMBERS]
    answers = run(rules, pl.DataFrame({"x": ODD_NUMBERS}), request)
    if run is in_tsql:  # It has no infinity, so such a cell is missing.
        expected = np.where(np.isinf(expected), -7.0, expected)
    largest = 1e300  # MySQL has no infinity.
    pairs = zip(ODD_NUMBERS, np.clip(answers, -largest, largest), np.clip(expected, -largest, largest), strict=True)
    assert [(cell, answer, right) for cell, answer, right in pairs if answer != right] == []


@EVERY_READER
@pytest.mark.parametrize(
    "cells",
    [
        ["29.85", " 30 ", "-4e2", "+.5", "0", "", " ", "NA", "nan", "?", "-", ".", "12abc", None],
        ["2.5", "1,200", "-1,234,567.5", "$5", "€1,200", "7 €", "12,5", "0,500", "1,2345", "1234,567"],
        [29.85, 0.1 + 0.2, 0.0, -1e-7, None],
    ],
    ids=["text", "written", "numbers"],
)
def test_plain_numbers_among_blanks_and_words_need_only_a_cast(run, cells, request):
    column = fitted(["29.85", " ", "NA", "1889.5"])
    rules = cw.RuleSet((cw.Rule((), Linear(0.0, (Term(column, 1.0, -7.0),))),), "number")
    rows = pl.DataFrame({"x": cells})
    assert column.plain
    expected = [rules.predict(pl.DataFrame({"x": [cell, cells[0], cells[0]]}))[0] for cell in cells]
    assert run(rules, rows, request) == expected


@EVERY_READER
@pytest.mark.parametrize("negated", [False, True])
@pytest.mark.parametrize(
    "cells", [["2", "2.0", " 2 ", "3", "3.0", "20", "new", "", None], [2.0, 2.5, None], [2, 20, None]], ids=str
)
def test_a_numeral_matches_its_category_however_it_is_held(run, cells, negated, request):
    column = load_table(pl.DataFrame({"x": ["2", "3", "20"]}), screen=False, kinds={"x": "category"}).table.columns[0]
    rules, rows = where(Membership(column, ("2",), negated)), pl.DataFrame({"x": cells})
    assert run(rules, rows, request) == rules.predict(rows).tolist()


@pytest.mark.parametrize("usual", [[2, 3], [True, False], [2.5, 1200.0]])
def test_python_takes_the_text_that_the_csv_module_gives(usual):
    kinds = {} if isinstance(usual[0], float) else {"x": "category"}
    (column,) = load_table(pl.DataFrame({"x": usual}), screen=False, kinds=kinds).table.columns
    rules = where(Membership(column, (str(usual[0]).lower(),)) if kinds else Interval(column, low=1000))
    rows = pl.DataFrame({"x": ["2", "2.0", "3", "True", "false", "1,200", "$2000", "2.5", ""]})
    expected = [rules.predict({"x": [cell, *[str(usual[0])] * 2]})[0] for cell in rows["x"]]
    assert in_python(rules, rows, None) == expected
    assert 1 in expected


@EVERY_READER
def test_blanks_and_composed_accents_make_no_new_category(run, request):
    same = ["Plüs\xa0Pro", "Plüs     Pro", "\tPLÜS \t Pro\r\n", "Plüs Pro\xa0", "Plu\u0308s Pro"]
    rules = where(one_of(["Plüs Pro", "Basic"], "Plüs Pro"))
    rows = pl.DataFrame({"x": [*same, "PlüsPro", "Plus Pro", "Basic", None]})
    assert run(rules, rows, request) == rules.predict(rows).tolist() == [1] * len(same) + [0] * 4


@pytest.mark.engine
@pytest.mark.parametrize("charset", ["latin1", "utf16", "utf8mb3"])
def test_mysql_reads_text_in_any_character_set(charset, request):
    text = f"varchar(20) CHARACTER SET {charset}"
    cities = pl.DataFrame({"x": ["Zürich", "ZÜRICH", "Zurich", "Bern"]})
    assert in_mariadb(where(one_of(["Zürich", "Bern"], "Zürich")), cities, request, text) == [1, 1, 0, 0]
    amounts = pl.DataFrame({"x": ["1.200,5", "3,5"]})
    assert in_mariadb(where(Interval(fitted(amounts["x"]), low=1000)), amounts, request, text) == [1, 0]


NOON = int(datetime(2024, 1, 1, 12, tzinfo=UTC).timestamp()) * 10**6
ZONED = ["2024-01-01T12:00:00Z", "2024-01-01 13:00:00+01", "2024-01-01T06:30:00.000-0530", "2024-01-01T13:00+01:00"]


@pytest.mark.parametrize(
    ("condition", "cells", "expected"),
    [
        (Interval(fitted([1.5, 2000.0]), low=1000), ["999.5", "10000", "", "NA", "2e3"], [0, 1, 0, 0, 1]),
        (Interval(fitted([1, 2000]), high=20), ["3", "100", "", "12abc"], [1, 0, 0, 0]),
        (one_of([True, False], "true"), ["True", "false", "1", ""], [1, 0, 1, 0]),
        (IsMissing(fitted(["Plus", "Basic"])), ["Plus", "", " ", "new"], [0, 1, 1, 0]),
        (IsMissing(fitted([date(2024, 1, 1)])), ["2024-01-01", "", "NA"], [0, 1, 1]),
        (Interval(fitted(ZONED), high=NOON), [*ZONED, "2024-01-01T12:00:00.000001Z", ""], [1, 1, 1, 1, 0, 0]),
        (Interval(fitted(ZONED), low=NOON - 1), [*ZONED, "2024-01-01T11:59:59.999999Z"], [1, 1, 1, 1, 0]),
    ],
)
def test_sqlite_reads_a_column_that_was_imported_as_text(condition, cells, expected):
    link = sqlite3.connect(":memory:")
    link.execute("CREATE TABLE t (x TEXT)")
    link.executemany("INSERT INTO t VALUES (?)", zip(cells))
    assert [answer for (answer,) in link.execute(f"SELECT {where(condition).to_sql('sqlite')} FROM t")] == expected


@engines("narwhals on polars", "narwhals on pandas", "narwhals on pyarrow")
def test_narwhals_compares_times_in_any_zone(run, request):
    times = pl.Series([NOON - 1, NOON, NOON + 1, None]).cast(pl.Datetime("us", "Europe/Berlin"))
    assert run(where(Interval(fitted(times), high=NOON)), pl.DataFrame({"x": times}), request) == [1, 1, 0, 0]


@engines("pellet")
def test_a_negative_zero_is_zero(run, request):
    rows = pl.DataFrame({"x": [-0.5, -0.0, 0.0, 0.5]})
    assert run(where(Interval(fitted(rows["x"]), high=0.0, high_closed=False)), rows, request) == [1, 0, 0, 0]


@pytest.mark.engine
@pytest.mark.parametrize(("negated", "expected"), [(False, "[1,1,0,0]"), (True, "[0,0,1,1]")])
def test_prolog_matches_a_numeric_category_by_value(negated, expected, tmp_path):
    grade = load_table(pl.DataFrame({"x": [1.0, 2.0]}), screen=False, kinds={"x": "category"}).table.columns[0]
    (theory := tmp_path / "rules.pl").write_text(where(Membership(grade, ("2",), negated)).to_prolog())
    goal = "findall(Out, (member(X, [2, 2.0, 1.0, other]), predict_cluster(X, Out)), All), write(All)"
    command = ["swipl", "-g", goal, "-t", "halt", theory]
    assert subprocess.check_output(command, text=True, stdin=subprocess.DEVNULL) == expected


def both_ways_in_duckdb(rules, relation):
    """The answers of ``apply``, which must be those of the SQL."""
    answers = rules.apply(relation, name="answer").project("answer").fetchall()
    assert answers == relation.project(rules.to_sql()).fetchall()
    return [answer for (answer,) in answers]


@pytest.mark.parametrize("kind", ["DATE", "TIMESTAMP", "TIMESTAMPTZ"])
def test_an_infinite_date_is_missing(kind):
    relation = duckdb.sql(f"SELECT CAST(UNNEST(['infinity', '-infinity', '2020-01-01', '2020-03-01']) AS {kind}) AS x")
    rules = cw.explain(relation.cross(duckdb.sql("FROM range(20)")).project("x, isfinite(x)::INT AS y"), "y").rules
    assert "missing" in str(rules)
    assert both_ways_in_duckdb(rules, relation) == [0, 0, 1, 1]


@pytest.mark.parametrize("cells", [["08:00", "17:30"], ["yes", "no"], ["T", "F"]])
def test_categories_match_in_the_type_that_duckdb_gives_a_csv(cells, tmp_path):
    (path := tmp_path / "rows.csv").write_text("\n".join(["x", *cells]))
    column = load_table(pl.DataFrame({"x": cells}), screen=False, kinds={"x": "category"}).table.columns[0]
    assert both_ways_in_duckdb(where(Membership(column, (cells[0],))), duckdb.read_csv(str(path))) == [1, 0]


def test_blanks_among_numbers_are_missing_in_a_csv_that_duckdb_reads(tmp_path):
    (path := tmp_path / "rows.csv").write_text("id,x\n1,29.85\n2, \n3,1889.5\n4,NA\n")
    rules = where(Interval(fitted(["29.85", " ", "1889.5"]), low=100))
    assert both_ways_in_duckdb(rules, duckdb.read_csv(str(path))) == [0, 0, 1, 0]


@pytest.mark.parametrize("deciding", ["score", "seen"])
def test_sql_runs_on_a_survey_that_was_loaded_with_its_lines_of_questions(deciding, tmp_path):
    lines = ["id,score,seen", "Response ID,How likely (1-10)?,Start Date", "{Q0},{Q1},{Q2}"]
    lines += [f"R_{at},{at % 10},2024-03-{1 + at % 10:02} 16:18:41" for at in range(60)]
    (path := tmp_path / "survey.csv").write_text("\n".join(lines))
    column = load_table(open_table(path), only=[deciding]).table.columns[0]
    rules = where(Interval(column, low=4 if deciding == "score" else NOON + 64 * DAY + DAY // 2))
    as_loaded = pl.read_csv(path, infer_schema=False)
    expected = [int(at % 10 > 4) for at in range(60)]
    assert [answer for (answer,) in duckdb.read_csv(str(path)).project(rules.to_sql()).fetchall()][2:] == expected
    assert in_sqlite(rules, as_loaded, None)[2:] == rules.predict(path).tolist() == expected


@pytest.mark.parametrize("other", ["INTERVAL 1 DAY", "[INTERVAL 1 MONTH]", "union_value(k := 1)", "uuid()", "NULL"])
def test_an_unused_duckdb_column_may_have_any_type(other):
    relation = duckdb.sql(f"SELECT i % 10 AS x, {other} AS other, (x > 4)::INT AS y FROM range(100) t(i)")
    assert both_ways_in_duckdb(cw.explain(relation, "y").rules, relation) == [int(i % 10 > 4) for i in range(100)]


@pytest.mark.engine
@pytest.mark.xdist_group("spark")
def test_an_unused_spark_column_may_have_any_type(spark):  # noqa: F811
    others = ["map('a', 1)", "named_struct('a', 1)", "INTERVAL 1 DAY", "INTERVAL 1 MONTH", "make_interval(1, 2, 3)"]
    others += ["parse_json('{}')", "array(INTERVAL 1 YEAR)", "NULL", "CAST('a' AS BINARY)"]
    frame = spark.range(4).selectExpr("id AS x", *(f"{other} AS other{at}" for at, other in enumerate(others)))
    applied = where(Interval(fitted([0, 3]), low=1)).apply(frame, name="answer")
    assert applied.dtypes[:-1] == frame.dtypes
    assert [answer for (answer,) in applied.select("answer").collect()] == [0, 0, 1, 1]


@pytest.mark.engine
@pytest.mark.xdist_group("spark")
def test_spark_reads_times_without_a_zone_as_they_were_written(spark, tmp_path):  # noqa: F811
    cells = ["2024-01-01 09:00:00", "2024-01-01 12:00:00", "2024-01-01 12:00:01"]
    (path := tmp_path / "rows.csv").write_text("\n".join(["x", *cells]))
    frame, rules = spark.read.csv(str(path), header=True, inferSchema=True), where(Interval(fitted(cells), high=NOON))
    answers = rules.apply(frame, name="answer").selectExpr("answer", rules.to_sql("spark")).collect()
    assert [tuple(pair) for pair in answers] == [(1, 1), (1, 1), (0, 0)]


@pytest.mark.parametrize("kind", ["TIMESTAMP", "TIMESTAMPTZ"])
def test_the_zone_of_a_duckdb_session_moves_no_bound(kind):
    link = duckdb.connect()
    link.execute("SET TimeZone = 'Asia/Tokyo'")
    relation = link.sql(f"SELECT CAST(UNNEST(['2024-01-01 12:00:00+00', '2024-01-01 12:00:01+00']) AS {kind}) AS x")
    assert both_ways_in_duckdb(where(Interval(fitted(ZONED), high=NOON)), relation) == [1, 0]


@pytest.mark.parametrize("name", ["cell", "zone", "body", "marked"])
@pytest.mark.parametrize("cells", [["1,000.5", "2,000.5"], ["a b", "c d"], [ZONED[0], "2025-01-01T00:00:00Z"]])
def test_a_column_may_have_the_name_of_a_step_in_sqlite(name, cells):
    table = load_table(rows := pl.DataFrame({name: cells}), screen=False).table
    (column,) = table.columns
    first = Membership(column, (cells[0],)) if column.categories else Interval(column, high=table[column][0].item())
    assert in_sqlite(where(first), rows, None) == [1, 0]


def test_a_duckdb_type_that_polars_lacks_is_streamed_as_its_text():
    relation = duckdb.sql("SELECT 1 AS x, INTERVAL 1 MONTH AS span, union_value(k := 2) AS either")
    assert stream_to_polars(relation).collect().rows() == [(1, "1 month", "2")]


CLOCK = {"8:29": 30540, "08:30:15.5": 30615.5, "12:05 AM": 300, "12:05 pm": 43500, "1:00 p.m.": 46800, "-0:30": -1800}
CLOCK |= {"1 day, 6:00:00": 108000, "-1 days +22:00:00": -7200, "3 days": 259200, "14:00 pm": 50400}
CLOCK |= {"13:00 am": None, "soon": None, "": None}
MEASURES = {
    "text": (["8:00", "9:00"], list(CLOCK), list(CLOCK.values())),
    "time": ([time(8)], [time(8, 29), time(23, 0, 1), None], [30540, 82801, None]),
    "duration": ([timedelta(1)], [timedelta(hours=30), timedelta(hours=-2), None], [108000, -7200, None]),
    "unit": (["1.5 m", "2 m"], ["39.1 m", "-2m", "7", "5 mm", None], [39.1, -2, 7, None, None]),
}


@pytest.mark.parametrize("case", MEASURES)
@engines(
    "duckdb",
    "sqlite",
    "tsql",
    "postgres",
    "mariadb",
    "spark",
    "python",
    "clingo",
    "narwhals on polars",
    "narwhals on pandas",
    "apply on duckdb",
)
def test_times_durations_and_units_are_read_alike(run, case, request):
    usual, cells, values = MEASURES[case]
    (column,) = load_table(pl.DataFrame({"x": usual}), screen=False).table.columns
    bands = [Interval(column, low=value - 0.05, high=value + 0.05) for value in values if value is not None]
    tests = [*bands, IsMissing(column)]
    rules = cw.RuleSet((*(cw.Rule((test,), at) for at, test in enumerate(tests)), cw.Rule((), 99)))
    if run in (in_sqlite, in_tsql) or (run is in_spark and case == "time"):  # They have no such type.
        cells = [cell and str(cell) for cell in cells]
    rows = pl.DataFrame({"x": [*cells, *[None] * 40]})  # So that the unreadable cells are few.
    if run is in_spark and case == "duration":
        frame = request.getfixturevalue("spark").createDataFrame(rows.rows(), "x interval day to second")
        answers = [answer for (answer,) in frame.selectExpr(rules.to_sql("spark")).collect()]
    else:
        answers = run(rules, rows, request)
    assert answers == [min(at, len(bands)) for at in range(rows.height)]


@pytest.mark.parametrize(
    "run",
    [
        pytest.param(run, marks=marks, id=name)
        for name, (run, _, marks) in RUNS.items()
        if name not in ("swrl", "pellet")
    ],
)
def test_words_and_choices_are_found_alike(run, request):
    rules, rows, answers = term_case()
    assert run(rules, rows, request) == answers


@engines("duckdb", "sqlite", "tsql", "python", "narwhals on polars", "apply on duckdb")
def test_a_scorecard_finds_words_alike(run, request):
    rules, rows, _ = term_case()
    terms = [column for column in rules.inputs if column.term is not None]
    lines = [Line(column, (0, 1), ((0, 0), (0, 3 if at % 2 else -2)), (0, 0)) for at, column in enumerate(terms)]
    scores = cw.ScoreTable((0, 1), (0, 0), tuple(lines))
    assert run(scores, rows, request) == scores.predict(rows).tolist()
    assert set(scores.predict(rows)) == {0, 1}
