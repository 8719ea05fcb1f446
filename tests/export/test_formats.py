"""What the exports promise beyond the same answers: dialects that parse, WHERE clauses, ontologies in, the command."""

import sqlite3
from datetime import date, datetime
from typing import get_args

import duckdb
import polars as pl
import pytest
import sqlglot
from random_rules import random_case
from random_scores import random_scores
from sql_server import tsql_in_duckdb
from sqlglot import exp

import clusterwhy as cw
from clusterwhy.data.column import Column
from clusterwhy.data.loading import load_table
from clusterwhy.export.sql import Dialect
from clusterwhy.io import ontology
from clusterwhy.models.conditions import Interval, Membership


def on_column(name, outcome="yes"):
    return cw.RuleSet((cw.Rule((Interval(Column(name), high=1),), outcome), cw.Rule((), "no")))


@pytest.mark.parametrize("dialect", ["mysql", "bigquery", "snowflake"])
def test_dialects_without_an_engine_parse_back_to_the_same_names_and_labels(dialect):
    n_parsed = 0
    for seed in range(1, 160, 4):
        rules = random_case(seed, 1)[0]
        try:
            sql = rules.to_sql(dialect)
        except cw.InputError as error:
            assert "cannot quote" in str(error)
            continue
        (tree,) = sqlglot.parse(sql, read=dialect)
        case = tree.find(exp.Case)
        assert {column.name for column in tree.find_all(exp.Column) if not column.table} == set(rules.columns)
        answers = [*(branch.args["true"] for branch in case.args["ifs"]), case.args["default"]]
        assert [answer.name for answer in answers][-len(rules) :] == [rule.outcome for rule in rules]
        n_parsed += 1
    assert n_parsed >= 5


def banded(cells):
    (column,) = load_table(pl.DataFrame({"x": cells}), screen=False).table.columns
    bands = [cw.Rule((Interval(column, low=low),), low) for low in (3000, 2000, 1000)]
    return cw.RuleSet((*bands, cw.Rule((), 0)))


@pytest.mark.parametrize("dialect", get_args(Dialect))
def test_plain_numbers_with_blanks_have_a_short_reading(dialect):
    rules = banded(["29.85", " ", "NA", "1889.5"])
    lines = rules.to_sql(dialect).splitlines()
    assert max(len(line) for line in lines if line.startswith("  WHEN")) < 350
    assert "¤" not in rules.to_sql(dialect)


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "postgres", "spark", "bigquery", "tsql"])
@pytest.mark.parametrize("cell", ["1,889.5", "$5", "1.889,5"])
def test_a_long_reading_is_printed_once(dialect, cell):
    sql = banded([cell, " ", "20", cell]).to_sql(dialect)
    assert sql.count("cells.x_read") >= 3
    assert len(sql) < len(cw.RuleSet(banded([cell, " ", "20", cell])[2:]).to_sql(dialect)) + 400


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake"])
def test_a_scorecard_parses_in_the_dialects_without_an_engine(dialect):
    n_parsed = 0
    for seed in range(16):
        scores = random_scores(seed, 1)[0]
        if len(scores.outcomes) > 1 and not any(set(name) & set("`\\\n") for name in scores.columns):
            tree = sqlglot.parse_one(scores.to_sql(dialect), read=dialect)
            assert {column.name for column in tree.find_all(exp.Column) if not column.table} <= set(scores.columns)
            n_parsed += 1
    assert n_parsed >= 3


def test_sql_server_has_a_where_clause_and_a_limit_on_nesting():
    rows = duckdb.sql("SELECT UNNEST([0, 2, NULL]) AS x")
    clause = tsql_in_duckdb(f"CASE WHEN NOT {on_column('x')[0].to_sql('sqlserver')} THEN 1 ELSE 0 END")
    assert rows.project(clause).fetchall() == [(0,), (1,), (1,)]
    condition = single = Interval(Column("x"), high=1)
    for _ in range(10):
        condition = cw.AtLeast(2, (condition, single, single))
    with pytest.raises(cw.InputError, match="SQL Server allows 10"):
        cw.Rule((condition,), 1).to_sql("tsql")


def test_a_where_clause_is_true_for_the_rows_that_a_rule_covers_and_false_for_the_others():
    for seed in range(8):
        rules, rows = random_case(seed)
        table = duckdb.from_arrow(rows.to_arrow())
        for rule in rules:
            found = table.project(f"NOT {rule.to_sql()} AS is_outside").fetchall()
            assert [is_outside for (is_outside,) in found] == (~rule.covers(rows)).tolist()


def test_sql_spells_out_no_comparison_that_the_rules_lack():
    for seed in range(16):
        rules = random_case(seed, 1)[0]
        tests = list(
            sqlglot.parse_one(rules.to_sql()).find_all(exp.GT, exp.GTE, exp.LT, exp.LTE, exp.EQ, exp.NEQ, exp.In)
        )
        assert sum(len(test.expressions) or 1 for test in tests) <= rules.n_comparisons


@pytest.mark.parametrize("sql_type", ["TEXT", "INTEGER", "DOUBLE"])
def test_numerals_that_were_text_match_in_a_column_of_any_type(sql_type):
    flag = Column("x", "category", "text", categories=("0", "1"))
    where = cw.Rule((Membership(flag, ("1",)),), 1).to_sql()
    rows = f"SELECT CAST(UNNEST([0, 1, NULL]) AS {sql_type}) AS x"
    assert duckdb.sql(f"SELECT {where} FROM ({rows})").fetchall() == [(False,), (True,), (False,)]


def test_sqlite_refuses_a_table_without_the_column():
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        sqlite3.connect(":memory:").execute(f"SELECT {on_column('x').to_sql('sqlite')} FROM (SELECT 1 AS y)")


@pytest.mark.parametrize(
    ("export", "message"),
    [
        (lambda: on_column("x").to_sql("postgresql"), "Did you mean 'postgres'"),
        (lambda: on_column("x", "a\0b").to_sql(), "null character"),
        (lambda: on_column("${x}").to_sql("spark"), "cannot quote"),
        (lambda: on_column("x", "a\0b").to_asp(), "null character"),
        (lambda: on_column("x", "a\x01b").to_owl(), "Use Turtle"),
        (lambda: on_column("x").to_owl(max_rules=1), "max_rules is 1"),
        (lambda: on_column("x").to_owl(base_iri="no iri"), "absolute IRI"),
    ],
)
def test_what_a_language_cannot_hold_is_refused(export, message):
    with pytest.raises(cw.InputError, match=message):
        export()


@pytest.mark.parametrize(("form", "suffix"), [("xml", ".owl"), ("turtle", ".ttl")])
def test_a_table_survives_the_trip_through_an_ontology(tmp_path, form, suffix):
    columns = {
        "a b": [0.1 + 0.2, None, -1e21],
        "a_b": [2**60 + 1, 2, None],
        "flag": [True, None, False],
        "seen": [datetime(2024, 3, 1, 10, 20, 30, 5), None, datetime(1969, 1, 1)],
        "<text>": ['it\'s "so"\nlong', "größe", None],
    }
    (path := tmp_path / f"rows{suffix}").write_text(
        on_column("a b").to_owl(pl.DataFrame(columns), format=form), "utf-8"
    )
    assert cw.read_ontology(path).drop("iri").to_dict(as_series=False) == columns
    assert on_column("a b").to_owl(pl.DataFrame(columns), format=form) == path.read_text("utf-8")


ZOO = """
@prefix : <http://example.org/zoo#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
:Bird rdfs:subClassOf :Animal . :Owl rdfs:subClassOf :Bird . :kg rdfs:label "weight" .
:b a :Owl ; :kg 1.5 ; :home :Barn ; :born "2020-02-29"^^xsd:date .
:a a :Animal ; :kg 70 , 72 .
:Barn a :Place .
"""


def test_individuals_of_a_class_and_its_subclasses_are_rows(tmp_path):
    (path := tmp_path / "zoo.ttl").write_text(ZOO)
    assert cw.read_ontology(path, combine=max).drop("iri").to_dicts() == [
        {"class": "Animal", "born": None, "home": None, "weight": 72},
        {"class": "Owl", "born": date(2020, 2, 29), "home": "Barn", "weight": 1.5},
    ]
    assert cw.read_table(path, sheet="Bird")["weight"].to_list() == [1.5]
    with pytest.raises(cw.InputError, match="several values for 'weight'"):
        cw.read_ontology(path)
    with pytest.raises(cw.InputError, match="Did you mean 'Bird'"):
        cw.read_ontology(path, "Birds")
    path.write_text(ZOO[:-20] + "<")
    with pytest.raises(cw.InputError, match="Cannot read"):
        cw.read_ontology(path)


def test_reading_an_ontology_opens_no_other_file(tmp_path):
    (other := tmp_path / "other.ttl").write_text(ZOO)
    (path := tmp_path / "main.owl").write_text(
        f"""<?xml version="1.0"?><!DOCTYPE rdf:RDF [<!ENTITY other SYSTEM "{other.as_uri()}">]>
        <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:owl="http://www.w3.org/2002/07/owl#"
                 xmlns="urn:test#">
          <owl:Ontology rdf:about="urn:test"><owl:imports rdf:resource="{other.as_uri()}"/></owl:Ontology>
          <Thing rdf:about="urn:test#one"><note>a&other;z</note></Thing>
        </rdf:RDF>"""
    )
    assert cw.read_ontology(path).rows() == [("urn:test#one", "az")]


def test_a_missing_extra_gets_its_install_command(monkeypatch):
    monkeypatch.setattr(ontology, "find_spec", lambda name: None)
    with pytest.raises(cw.InputError, match=r"pip install 'clusterwhy\[owl\]'"):
        cw.read_ontology("any.owl")


@pytest.fixture
def saved(tmp_path):
    table = pl.DataFrame({"größe": [1.5, 2.5, 3.5, 20.5, 21.5, 22.5] * 5, "segment": [0, 0, 0, 1, 1, 1] * 5})
    table.write_csv(tmp_path / "rows.csv")
    cw.explain(table, "segment").rename({1: "Tall"}).save(tmp_path / "saved.json")
    return tmp_path / "saved.json"


def test_the_command_writes_what_the_methods_return(saved, command):
    rules, rows = cw.load(saved).rules, saved.with_name("rows.csv")
    cases = [
        (["sql", "--dialect", "postgres"], rules.to_sql("postgres")),
        (["sql", "--cluster", "Tall"], "WHERE " + cw.load(saved).descriptions["Tall"].to_sql()),
        (["python"], rules.to_python()),
        (["prolog", "--rows", rows], rules.to_prolog(cw.read_table(rows))),
        (["asp", "--rows", rows], rules.to_asp(cw.read_table(rows))),
        (["turtle", "--class-name", "Person"], rules.to_owl(format="turtle", class_name="Person")),
    ]
    for arguments, expected in cases:
        run = command("export", saved, "--to", *arguments)
        assert (run.status, run.out.strip()) == (0, expected.strip())


def test_an_exported_ontology_can_be_explained(saved, command):
    run = command(
        "export", saved, "--to", "owl", "--rows", saved.with_name("rows.csv"), "-o", out := saved.with_name("a.owl")
    )
    assert (run.status, run.out) == (0, "")
    assert repr(cw.explain(out, "segment").rename({1: "Tall"}).rules) == repr(cw.load(saved).rules)


def test_the_command_refuses_options_that_would_do_nothing(saved, command):
    for arguments in (
        ["python", "--dialect", "mysql"],
        ["sql", "--rows", "x.csv"],
        ["sql", "-o", saved],
        ["sql", "--cluster", "9"],
    ):
        run = command("export", saved, "--to", *arguments)
        assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)


def test_the_command_exports_a_saved_scorecard(tmp_path, command):
    random_scores(0, 1)[0].save(saved := tmp_path / "scores.json")
    scores = cw.load(saved)
    assert command("export", saved, "--to", "sql", "--dialect", "SQLServer").out.strip() == scores.to_sql("tsql")
    assert command("export", saved, "--to", "python").out == scores.to_python()
    assert command("export", saved, "--to", "excel", "-o", tmp_path / "scores.xlsx", "--n-rows", "1").status == 0
    assert cw.read_table(tmp_path / "scores.xlsx", sheet="Points").height > len(scores.items)
    assert command("export", saved, "--to", "prolog").status == 2
