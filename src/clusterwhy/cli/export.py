"""``clusterwhy export``."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

from ..support.errors import InputError
from ..support.writing import check_output, write_text
from .options import OutputPath, ReadingOptions, UseScorecard
from .recode_options import AllowNew, Recode, load_recoded

if TYPE_CHECKING:
    from ..explanation.storage import Saved
    from ..models.rule import Rule

_SQL, _OWL = Group("SQL", sort_key=1), Group("OWL and Turtle", sort_key=2)
_EXCEL = Group("Excel", sort_key=3)


def export(
    rules: Path,
    /,
    *,
    to: Literal["sql", "python", "excel", "prolog", "asp", "owl", "turtle"],
    output: OutputPath = None,
    rows: Path | None = None,
    dialect: Annotated[str | None, Parameter(group=_SQL)] = None,
    cluster: Annotated[str | None, Parameter(group=_SQL)] = None,
    base_iri: Annotated[str | None, Parameter(group=_OWL)] = None,
    class_name: Annotated[str | None, Parameter(group=_OWL)] = None,
    max_rules: Annotated[int | None, Parameter(group=_OWL)] = None,
    n_rows: Annotated[int | None, Parameter(group=_EXCEL)] = None,
    overwrite: Annotated[bool, Parameter(group=_EXCEL)] = False,
    scorecard: UseScorecard = False,
    recode: Recode = (),
    allow_new: AllowNew = (),
    reading: ReadingOptions = ReadingOptions(),
) -> None:
    """Write saved rules as a program that gives the same answers elsewhere.

    Example: clusterwhy export rules.json --to sql --dialect postgres

    Parameters
    ----------
    rules
        A file that explain or extract saved.
    to
        The language. excel is a workbook of live formulas, owl is RDF/XML, and turtle is the same ontology in Turtle.
    output
        The file to write. By default the program is printed.
    rows
        A table to add as facts or individuals, for prolog, asp, owl and turtle.
    dialect
        duckdb (the default), sqlite, postgres, mysql, spark, bigquery, snowflake or tsql (also sqlserver).
    cluster
        Write this cluster's description as a WHERE clause, in place of the rules.
    base_iri
        What every name in the ontology starts with.
    class_name
        The class of the rows.
    max_rules
        The most SWRL rules to write, 10000 by default.
    n_rows
        The pasted rows that have formulas ready, 1000 by default.
    overwrite
        Replace an existing workbook.
    """
    owl = {"base_iri": base_iri, "class_name": class_name, "max_rules": max_rules}
    _check_options(to, {"dialect": dialect, "cluster": cluster}, ("sql",))
    _check_options(to, {"rows": rows}, ("prolog", "asp", "owl", "turtle"))
    _check_options(to, owl, ("owl", "turtle"))
    workbook: dict[str, Any] = {"n_rows": n_rows, "overwrite": overwrite or None}
    _check_options(to, workbook, ("excel",))
    if output:
        check_output(output, *filter(None, [rules, rows]))
    from ..explanation.storage import model_of
    from ..io.files import open_table
    from ..models.scoretable import ScoreTable

    saved = load_recoded(rules, recode, allow_new)
    found = model_of(saved, scorecard=scorecard)
    table = open_table(rows, **reading.keywords) if rows else None
    match to:
        case "sql":
            name: Any = (dialect or "duckdb").lower()
            text = found.to_sql(name) if cluster is None else f"WHERE {_description(saved, cluster).to_sql(name)}"
        case "excel":
            if output is None:
                raise InputError("A workbook cannot be printed. Name its file, as in -o rules.xlsx.")
            found.to_excel(output, **_given(workbook))
            return
        case "python":
            text = found.to_python()
        case _ if isinstance(found, ScoreTable):
            raise InputError(f"A scorecard cannot be written as {to}, which only rules can. Use sql, python or excel.")
        case "prolog":
            text = found.to_prolog(table)
        case "asp":
            text = found.to_asp(table)
        case _:
            text = found.to_owl(table, format="xml" if to == "owl" else to, **_given(owl))
    text = text.rstrip("\n") + "\n"
    if output:
        write_text(output, text)
    else:  # As bytes: a console's own encoding or line ends would change the text in the literals.
        sys.stdout.buffer.write(text.encode())


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _check_options(to: str, options: dict[str, Any], formats: tuple[str, ...]) -> None:
    for name, value in options.items():
        if value is not None and to not in formats:
            raise InputError(f"--{name.replace('_', '-')} is for --to {' or '.join(formats)}, not {to}.")


def _description(saved: "Saved", label: str) -> "Rule":
    if not hasattr(saved, "summary"):
        raise InputError("This file holds only rules. --cluster needs one that explain saved.")
    cluster = saved.summary.find(label)
    if cluster.description is None or not cluster.description.conditions:
        raise InputError(f"There is no description of {cluster.called}. Export the rules, without --cluster.")
    return cluster.description
