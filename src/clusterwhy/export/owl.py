"""Rules as an OWL ontology with SWRL rules, and rows as its individuals."""

import re
from collections.abc import Iterable, Sequence
from io import BytesIO
from itertools import count
from typing import Any, assert_never

import polars as pl

from ..data.column import Column, Number
from ..data.loading import find_columns, load_table, read_columns
from ..data.source import as_source
from ..data.table import UNSEEN
from ..io.ontology import MARKS_MISSING, need_rdflib
from ..models.conditions import translate_all
from ..models.predicate import And, AtLeastOf, Compare, IsIn, IsNull, Or, Predicate
from ..models.rule import Linear, Outcome, Term
from ..models.ruleset import RuleSet
from ..support.arrays import Values
from ..support.errors import InputError, check_choice, check_whole
from ..support.options import option
from .naming import Identifiers
from .swrl import Atoms, disjoint_pieces

need_rdflib()

from rdflib import OWL, RDF, RDFS, XSD, BNode, Graph, Literal, Namespace, URIRef  # noqa: E402
from rdflib.plugins.serializers.turtle import TurtleSerializer  # noqa: E402
from rdflib.term import Node  # noqa: E402

SWRL = Namespace("http://www.w3.org/2003/11/swrl#")
SWRLB = Namespace("http://www.w3.org/2003/11/swrlb#")

_BUILT_INS = {"<": "lessThan", "<=": "lessThanOrEqual", ">": "greaterThan", ">=": "greaterThanOrEqual"}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def to_owl(
    rules: RuleSet, rows: Any, *, base_iri: str, class_name: str, target: str | None, format: str, max_rules: int
) -> str:
    """An ontology in which a reasoner gives each individual its answer. ``RuleSet.to_owl`` has the parameters."""
    check_choice("format", format, ("xml", "turtle"))
    check_whole("max_rules", max_rules, 1)
    if not re.fullmatch(r"[A-Za-z][\w+.-]*:[^\x00-\x20<>\"{}|\\^`]+", base_iri):
        example = "http://example.org/shop#"
        raise InputError(f"{option('base_iri')} must be an absolute IRI, such as {example!r}, not {base_iri!r}.")
    regions, answers = disjoint_pieces(rules)
    if (size := len(answers) + sum(map(len, regions))) > max_rules:
        raise InputError(f"These rules take {size:,} SWRL rules, and {option('max_rules')} is {max_rules:,}. Raise it.")
    cells: dict[Column, Sequence[Any]] = dict.fromkeys(rules.inputs, ()) if rows is None else _cells(rules, rows)
    ontology = _Ontology(base_iri if base_iri[-1] in "#/" else f"{base_iri}#", class_name)
    for column, values in cells.items():
        ontology.add_column(column, values, tested=column in rules.inputs)
    target = target or rules.target
    ontology.add_rules(rules, f"predicted {target}" if target in ontology.properties else target, regions, answers)
    if rows is not None:
        ontology.add_rows(cells, as_source(rows).n_rows)
    return _serialize(ontology.graph, format)


def _cells(rules: RuleSet, rows: Any) -> dict[Column, Sequence[Any]]:
    """Each column's values, None where missing. The rules' own columns are read as in ``predict``."""
    if any(column.term is not None for column in rules.inputs):
        raise InputError("An ontology cannot look for words or choices in rows. Leave the rows out, or export SQL.")
    source = as_source(rows)
    places, used = find_columns(source, rules.inputs), read_columns(source, rules.inputs)
    others = load_table(source, exclude=[source.names[at] for at in places], screen=False).table if len(used) else used
    found = {c.position: (c, others[c]) for c in others.columns if c not in rules.inputs}
    found |= {at: (column, used[column]) for at, column in zip(places, rules.inputs, strict=True)}
    return {column: _plain(column, values, source.cells(at)) for at, (column, values) in sorted(found.items())}


def _plain(column: Column, values: Values, cells: Any) -> list[Any]:
    if column.kind != "category":
        return [None if value != value else value for value in values.tolist()]
    pairs = zip(values.tolist(), pl.Series(cells).cast(pl.String), strict=True)
    return [None if code != code else text if code == UNSEEN else column.categories[int(code)] for code, text in pairs]


class _Ontology:
    """A graph under construction, with the names given out so far."""

    def __init__(self, base_iri: str, class_name: str) -> None:
        self.graph = Graph("SimpleMemory", bind_namespaces="core")  # This store keeps its order from run to run.
        self.base, self.names, self.blanks = Namespace(base_iri), Identifiers(), count()
        self.properties: dict[str, URIRef] = {}
        self.ranges: dict[str, URIRef] = {}
        self.missing_marks: dict[str, URIRef] = {}
        self.filled: dict[tuple[str, float], URIRef] = {}
        for prefix, namespace in (("", self.base), ("swrl", SWRL), ("swrlb", SWRLB)):
            self.graph.bind(prefix, namespace)
        self._add(URIRef(base_iri.rstrip("#")), OWL.Ontology)
        self._add(URIRef(MARKS_MISSING), OWL.AnnotationProperty)
        self.table = self._declare(class_name, OWL.Class)
        self.row = self._variable("row")

    def add_column(self, column: Column, values: Sequence[Any], tested: bool) -> None:
        self.ranges[column.name] = _range(column, values)
        self.properties[column.name] = self._property(column.name, self.ranges[column.name])
        if tested:  # SWRL cannot test for absence.
            self.missing_marks[column.name] = self._property(f"{column.name} is missing", XSD.boolean)
            self.graph.add((self.missing_marks[column.name], URIRef(MARKS_MISSING), self.properties[column.name]))

    def add_rows(self, cells: dict[Column, Sequence[Any]], n_rows: int) -> None:
        for index in range(n_rows):
            row = self._add(self.base[f"row-{index:0{len(str(n_rows))}}"], OWL.NamedIndividual)
            self._add(row, self.table)
            for column, values in cells.items():
                if values[index] is not None:
                    self.graph.add((row, self.properties[column.name], self._literal(column, values[index])))
                elif column.name in self.missing_marks:
                    self.graph.add((row, self.missing_marks[column.name], Literal(True)))

    def add_rules(
        self, rules: RuleSet, target: str, regions: list[list[Atoms]], answers: list[tuple[Atoms, Outcome]]
    ) -> None:
        answer = self._property(target, XSD.double if rules.task == "number" else _outcome(rules[0].outcome).datatype)
        classes = [self.table]
        for pieces in regions:
            classes.append(self._declare(f"Region {len(classes)}", OWL.Class))
            self.graph.add((classes[-1], RDFS.subClassOf, self.table))
            for piece in pieces:
                self._rule(self._body(piece, classes), self._is_a(classes[-1]))
        for piece, outcome in answers:
            if isinstance(outcome, Linear) and outcome.terms:
                result = self._variable("answer")
                self._rule([*self._body(piece, classes), *self._formula(outcome, result)], self._has(answer, result))
            else:
                value = outcome.intercept if isinstance(outcome, Linear) else outcome
                result = _outcome(float(value) if rules.task == "number" else value)
                self._rule(self._body(piece, classes), self._has(answer, result))

    def _body(self, piece: Atoms, classes: list[URIRef]) -> list[Node]:
        return [self._is_a(classes[piece.region]), *self._atoms(translate_all(piece.tests))]

    def _atoms(self, predicate: Predicate) -> list[Node]:
        calls: list[tuple[str, Node]] = []
        match predicate:
            case Compare(operand, bounds):
                calls = [(_BUILT_INS[sign], _bound(operand.column, end)) for sign, end in bounds]
            case IsIn(operand, categories, negated):  # A piece lists several categories only to exclude them.
                calls = [("notEqual" if negated else "equal", self._literal(operand.column, c)) for c in categories]
            case IsNull(operand, negated):
                if not negated:
                    return [self._has(self.missing_marks[operand.column.name], Literal(True))]
            case And(parts):
                return [atom for part in parts for atom in self._atoms(part)]
            case Or() | AtLeastOf():
                raise ValueError("SWRL has no disjunction, so a piece must be a conjunction")
            case _:
                assert_never(predicate)
        name = self.properties[operand.column.name]
        value = self._variable(f"value-{name.removeprefix(self.base)}")
        return [self._has(name, value), *(self._call(built_in, value, other) for built_in, other in calls)]

    def _formula(self, formula: Linear, result: Node) -> list[Node]:
        atoms, products = [], []
        for index, term in enumerate(formula.terms):
            value, product = self._variable(f"term-{index}"), self._variable(f"product-{index}")
            atoms += [
                self._has(self._fill(term), value),
                self._call("multiply", product, _double(term.coefficient), value),
            ]
            products.append(product)
        return [*atoms, self._call("add", result, _double(formula.intercept), *products)]

    def _fill(self, term: Term) -> URIRef:
        """A property that has the column's value, or the term's fill where that is missing."""
        name, value = term.column.name, self._variable("value")
        if (name, term.fill) not in self.filled:
            filled = self.filled[name, term.fill] = self._property(f"{name} or {term.fill}", None)
            self._rule([self._is_a(self.table), self._has(self.properties[name], value)], self._has(filled, value))
            is_missing = self._has(self.missing_marks[name], Literal(True))
            self._rule([self._is_a(self.table), is_missing], self._has(filled, _double(term.fill)))
        return self.filled[name, term.fill]

    def _literal(self, column: Column, value: Any) -> Literal:
        datatype = self.ranges[column.name]
        if datatype == XSD.integer:
            return Literal(int(value))
        return Literal(value, datatype=datatype) if column.kind == "category" else _bound(column, float(value))

    def _rule(self, body: list[Node], head: Node) -> None:
        self._blank(SWRL.Imp, body=self._list(body, SWRL.AtomList), head=self._list([head], SWRL.AtomList))

    def _is_a(self, kind: URIRef) -> Node:
        return self._blank(SWRL.ClassAtom, classPredicate=kind, argument1=self.row)

    def _has(self, name: URIRef, value: Node) -> Node:
        return self._blank(SWRL.DatavaluedPropertyAtom, propertyPredicate=name, argument1=self.row, argument2=value)

    def _call(self, built_in: str, *arguments: Node) -> Node:
        return self._blank(SWRL.BuiltinAtom, builtin=SWRLB[built_in], arguments=self._list(arguments, RDF.List))

    def _list(self, items: Sequence[Node], kind: URIRef) -> Node:
        rest: Node = RDF.nil
        for item in reversed(items):
            node = self._blank(kind)
            self.graph.add((node, RDF.first, item)).add((node, RDF.rest, rest))
            rest = node
        return rest

    def _blank(self, kind: URIRef, **parts: Node) -> Node:
        node = self._add(BNode(f"n{next(self.blanks)}"), kind)
        for name, part in parts.items():
            self.graph.add((node, SWRL[name], part))
        return node

    def _variable(self, name: str) -> Node:
        return self._add(URIRef(f"urn:swrl:var#{name}"), SWRL.Variable)

    def _property(self, name: str, datatype: URIRef | None) -> URIRef:
        node = self._add(self._declare(name, OWL.DatatypeProperty), OWL.FunctionalProperty)
        self.graph.add((node, RDFS.domain, self.table)).add((node, RDFS.range, datatype or RDFS.Literal))
        return node

    def _declare(self, name: str, kind: URIRef) -> URIRef:
        node = self._add(self.base[self.names.new(name)], kind)
        self.graph.add((node, RDFS.label, Literal(name)))
        return node

    def _add(self, node: Any, kind: URIRef) -> Any:
        self.graph.add((node, RDF.type, kind))
        return node


def _range(column: Column, values: Iterable[Any]) -> URIRef:
    present = [value for value in values if value is not None]
    if column.kind == "category":
        return XSD.boolean if column.storage == "boolean" and set(present) <= {"true", "false"} else XSD.string
    if column.kind == "date":
        return XSD.dateTime
    is_integer = column.storage == "integer" or any(isinstance(value, int) for value in present)
    return XSD.integer if is_integer and all(value % 1 == 0 for value in present) else XSD.double


def _bound(column: Column, value: Number) -> Literal:
    if column.kind == "date":
        return Literal(column.moment(value))
    # Adding zero turns -0.0 into 0.0, which OWL holds to be another number.
    return Literal(value) if isinstance(value, int) else _double(value + 0.0)


def _double(value: float) -> Literal:
    return Literal(repr(value).replace("inf", "INF"), datatype=XSD.double, normalize=False)


def _outcome(outcome: Outcome) -> Literal:
    return Literal(outcome, datatype=XSD.string) if isinstance(outcome, str) else Literal(outcome)


class _ExactTurtle(TurtleSerializer):
    """rdflib's own Turtle rounds doubles to seven digits."""

    def label(self, node: Node, position: int) -> str:
        return node.n3(self.store.namespace_manager) if isinstance(node, Literal) else super().label(node, position)


def _serialize(graph: Graph, format: str) -> str:
    if format == "turtle":
        _ExactTurtle(graph).serialize(stream := BytesIO())
        return stream.getvalue().decode()
    text = graph.serialize(format="xml")
    if found := _NOT_IN_XML.search(text):
        raise InputError(f"XML cannot hold the character {found[0]!r}, which the names or cells have. Use Turtle.")
    return text
