"""Reading the individuals of an ontology as a table. Nothing is fetched: no imports, and no external entities."""

import re
from collections import defaultdict
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import polars as pl

from ..data.source import as_cells, distinct_names
from ..support.errors import InputError, listed, unknown
from ..support.writing import PathLike

ONTOLOGY_SUFFIXES = (".owl", ".rdf", ".ttl", ".nt")

# The annotation on a property that only says that another has no value.
MARKS_MISSING = "urn:clusterwhy:vocabulary#marksGapIn"

_STANDARD = re.compile(r"http://www\.w3\.org/(1999/02/22-rdf-syntax-ns|2000/01/rdf-schema|2002/07/owl|2003/11/swrlb?)#")


def need_rdflib() -> None:
    if find_spec("rdflib") is None:
        raise InputError("OWL needs the owl extra. Install it with: pip install 'clusterwhy[owl]'")


def read_ontology(
    path: PathLike, class_name: str | None = None, *, combine: Callable[[list[Any]], Any] | None = None
) -> pl.DataFrame:
    """The individuals of a class and of its subclasses, as rows sorted by IRI.

    Each property is a column, named by its label or else by the end of its IRI. An absent value is missing. The first
    column is ``iri``, and ``class`` follows it if the individuals are of several classes.

    Parameters
    ----------
    path : str or path-like
        A file of RDF/XML, Turtle or N-Triples.
    class_name : str, optional
        A class's name or IRI. By default, the class with the most individuals.
    combine : callable, optional
        Makes one value of several, such as ``max``. Without it, several values for one property are an error.

    Returns
    -------
    polars.DataFrame
        A row for each individual.

    Examples
    --------
    This needs the ``owl`` extra.

    >>> from pathlib import Path
    >>> import clusterwhy as cw
    >>> _ = Path("shops.ttl").write_text("@prefix : <urn:shops#> . :a a :Shop ; :staff 3 .")
    >>> cw.read_ontology("shops.ttl").rows()
    [('urn:shops#a', 3)]
    """
    need_rdflib()
    from rdflib import OWL, RDF, RDFS, URIRef

    graph = _parse_graph(Path(path))
    rows = sorted(_members(graph, class_name, path), key=str)
    skipped = {*graph.subjects(URIRef(MARKS_MISSING)), *graph.subjects(RDF.type, OWL.AnnotationProperty)}
    found: defaultdict[Any, defaultdict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for index, row in enumerate(rows):
        for name, value in graph.predicate_objects(row):
            if not _STANDARD.match(name) and name not in skipped:
                found[name][index].append(_value(graph, value))
    columns = [("iri", [str(row) for row in rows])]
    kinds = [[kind for kind in graph.objects(row, RDF.type) if not _STANDARD.match(kind)] for row in rows]
    own = [set(some) - {above for kind in some for above in graph.objects(kind, RDFS.subClassOf)} for some in kinds]
    classes = [", ".join(sorted(_name(graph, kind) for kind in some)) for some in own]
    if len(set(classes)) > 1:
        columns.append(("class", classes))
    for name in sorted(found):
        label = _name(graph, name)
        columns.append((label, [_single_value(found[name][at], combine, label, row) for at, row in enumerate(rows)]))
    # The properties keep their names if one of them is called iri or class.
    names = distinct_names([name for name, _ in reversed(columns)])[0][::-1]
    return pl.DataFrame({name: as_cells(cells) for name, (_, cells) in zip(names, columns, strict=True)})


def _parse_graph(path: Path) -> Any:
    from rdflib import Graph

    content = path.read_bytes()
    is_xml = re.match(rb"\xff\xfe|\xfe\xff|(\xef\xbb\xbf)?\s*<([?!]|[\w:]+\s)", content)
    try:
        return Graph().parse(data=content, format="xml" if is_xml else "turtle", publicID="urn:clusterwhy:file/")
    except Exception as error:  # rdflib's parsers share no class of error.
        reason = " ".join(str(error).split())[:160]
        raise InputError(f"Cannot read '{path}' as RDF/XML, Turtle or N-Triples: {reason}") from None


def _members(graph: Any, class_name: str | None, path: PathLike) -> set[Any]:
    from rdflib import RDF, RDFS, URIRef

    members: defaultdict[Any, set[Any]] = defaultdict(set)
    for kind in set(graph.objects(None, RDF.type)):
        individuals = set(graph.subjects(RDF.type, kind))
        for above in graph.transitive_objects(kind, RDFS.subClassOf):
            if isinstance(above, URIRef) and not _STANDARD.match(above):
                members[above] |= individuals
    if not members:
        raise InputError(f"'{path}' has no individuals of any class. Imported ontologies are not read.")
    if class_name is None:
        return members[max(sorted(members), key=lambda kind: len(members[kind]))]
    matches = [kind for kind in members if class_name in (str(kind), _name(graph, kind), _local_name(kind))]
    if len(matches) > 1:
        raise InputError(f"Several classes are called {class_name!r}. Choose from {listed(sorted(map(str, matches)))}.")
    if not matches:
        raise unknown("class with individuals called", class_name, sorted(_name(graph, kind) for kind in members))
    return members[matches[0]]


def _single_value(values: list[Any], combine: Callable[[list[Any]], Any] | None, name: str, row: object) -> Any:
    distinct = sorted(set(values), key=str)
    if len(distinct) > 1 and combine is None:
        raise InputError(
            f"{str(row)!r} has several values for {name!r}: {listed(distinct, most=3)}. "
            "Say how to make one of them, as in read_ontology(path, combine=max)."
        )
    return combine(distinct) if combine and len(distinct) > 1 else next(iter(distinct), None)


def _value(graph: Any, node: Any) -> Any:
    from rdflib import Literal

    if not isinstance(node, Literal):
        return _name(graph, node)
    value = node.toPython()
    if isinstance(value, Decimal):
        return float(value)
    return value if isinstance(value, int | float | date) else str(node)


def _name(graph: Any, node: Any) -> str:
    """The label, in English or no language if there are several, or else the end of the IRI."""
    from rdflib import RDFS

    labels = sorted(graph.objects(node, RDFS.label), key=lambda t: (getattr(t, "language", "") not in (None, "en"), t))
    return str(labels[0]) if labels else _local_name(node)


def _local_name(node: object) -> str:
    return re.split("[#/:]", str(node).rstrip("#/"))[-1]
