"""The content of the reports of extract and check, from the facts that ``explanation/gate.py`` released."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..analysis.drift_result import Drift, Shift
from ..analysis.verdict import CARE, RELIABLE, UNRELIABLE, Grade, fidelity_level
from ..models.ruleset import RuleSet
from ..models.wording import outcome_words, percent, plural, printable, quoted, rule_lines
from . import checks, extraction, sentences, verdict
from .audit import audit_cautions
from .document import Block, Bullets, Cell, Code, Document, Figure, Finding, Grid, Section, Text
from .rule_blocks import audit_blocks, rule_table, select_answers

if TYPE_CHECKING:
    from ..methods.extraction.saved_answers import Extraction

_DRIFTED = 2  # The shade of a share that has drifted.


def extraction_document(result: "Extraction", table_name: str) -> Document:
    rules, agreement = result.rules, result.rules.agreement
    is_guess = rules.task != "number" and agreement.fidelity <= agreement.baseline
    level = UNRELIABLE if is_guess else fidelity_level(agreement.fidelity)
    opening: list[Block] = [Finding("Do the rules match the model?", level, [extraction.agreement_words(rules)])]
    if rules.audit and (cautions := audit_cautions(rules.audit)):
        opening.append(Finding("Are the protected groups treated alike?", CARE, cautions))
    opening += [Text(str(note), "caution") for note in result.notes if note.kind in verdict.UNDERMINING]
    listed: list[Block] = [
        Text("Read from the top: the first rule that a row meets gives its answer.", "quiet"),
        rule_table(rules, lambda r: outcome_words(r.outcome, rules.task), None if rules.task == "number" else "Agrees"),
        select_answers(rules, "rule_answer"),
    ]
    points = [
        f"The method is {result.method}. It was measured on held-out rows after a fit on the rest, and the rules "
        "shown were then fitted on all rows. They say what the model answers, not whether it is right.",
        *(str(note) for note in result.notes if note.kind not in verdict.UNDERMINING),
        sentences.left_out(result.left_out),
    ]
    return Document.of(
        f"Rules for {printable(result.column)} in {printable(table_name)}",
        f"A list of {plural(len(rules), 'rule')} imitates the model's answers for {plural(result.n_rows, 'row')}.",
        Section("Summary", "Summary", opening),
        Section("Rules", "The rules", listed),
        Section("Protected", "How the rules treat protected groups", list(audit_blocks(rules.audit))),
        Section("Methods", "How other methods do", list(_methods(result))),
        Section("Method", "Method and fine print", [Bullets(list(filter(None, points)))], is_folded=True),
    )


def _methods(result: "Extraction") -> Iterator[Block]:
    if len(result.held_out) > 1:
        score = Figure.share if result.held_out.metric == "accuracy" else Figure.score
        rows: list[list[Cell]] = [
            [row["method"], score(row["fidelity"]), Figure.count(row["rules"]), Figure.count(row["comparisons"])]
            for row in result.held_out.table.to_dicts()
        ]
        yield Grid(["Method", "Fidelity", "Rules", "Comparisons"], rows)


def drift_document(drift: Drift, table_name: str) -> Document:
    level: Grade = CARE if drift.drifted else RELIABLE
    if drift.fidelity and drift.fidelity.has_fallen and fidelity_level(drift.fidelity.now) == UNRELIABLE:
        level = UNRELIABLE
    unlabelled = "Without fresh labels, this shows how the rows have changed, and not how often the rules are right."
    reasons = [checks.drift_verdict(drift), checks.fidelity_change(drift) or unlabelled]
    if drift.renamings:
        remedy = "If categories were renamed, rows get the wrong cluster until you say so. The command prints how."
        level, reasons = UNRELIABLE, [*map(checks.renaming_words, drift.renamings), remedy, *reasons]
    sizes = [
        [checks.cluster_name(c.label), Figure.count(c.n_rows), *_change(c.share, c.drifted)] for c in drift.clusters
    ]
    method = (
        "A share has drifted if it has moved by more than chance would give, and by enough to matter: as from 50% to "
        "55%, or from 10% to 13%. The rules are not to be relied on if they are right less often than they were, and "
        "for fewer than three rows in four, or if a category that they test seems to have been renamed."
    )
    return Document.of(
        f"Drift in {printable(table_name)}",
        checks.drift_overview(drift),
        Section("Summary", "Summary", [Finding("Do the rules still hold?", level, reasons)]),
        Section("Clusters", "The clusters' sizes", [Grid(["Cluster, by the rules", "Rows", *_CHANGE], sizes)]),
        Section("Columns", "Which columns have changed", list(_columns(drift))),
        Section("Rules", "How often each rule is right", list(_decay(drift))),
        Section("Moves", "Who moved where", list(_moves(drift))),
        Section("Method", "Method and fine print", [Text(method)], is_folded=True),
    )


_CHANGE = ("Before", "Now", "Drift")


def _change(shift: Shift, has_drifted: bool) -> list[Cell]:
    before, now = shift.to_dict().values()
    if not has_drifted:
        return [Figure.share(before), Figure.share(now), ""]
    has_risen = shift.now > shift.before
    shaded = Figure(shift.now, percent(shift.now), "share", _DRIFTED if has_risen else -_DRIFTED)
    return [Figure.share(before), shaded, "rose" if has_risen else "fell"]


def _columns(drift: Drift) -> Iterator[Block]:
    if shown := [column.shown for column in drift.columns if column.drifted]:
        yield Grid(["Rows where", *_CHANGE], [[Code(test), *_change(share, True)] for test, share in shown])
    if new := [quoted(column.name) for column in drift.columns if column.new_categories]:
        yield Text(f"There are new categories in {sentences.some(new)}. The command prints them.")
    if later := [quoted(column.name) for column in drift.columns if column.has_moved_on]:
        yield Text(f"The dates of {sentences.some(later)} have moved on, which does not count as drift.")
    yield from map(Text, checks.other_columns(drift))


def _decay(drift: Drift) -> Iterator[Block]:
    if drift.rules:
        lines = rule_lines(RuleSet(tuple(decay.rule for decay in drift.rules)))
        rows = [
            [Code(line), Figure.count(decay.n_rows), *_change(decay.right, decay.drifted)]
            for line, decay in zip(lines, drift.rules, strict=True)
        ]
        yield Text(checks.matches_words(drift), "quiet")
        yield Grid(["Rule", "Rows", *_CHANGE], rows)  # type: ignore[arg-type]


def _moves(drift: Drift) -> Iterator[Block]:
    rows = [
        [
            checks.cluster_name(move.source),
            checks.move_target(move),
            Figure.count(move.n_rows),
            *_change(move.share, move.share.matters),
        ]
        for move in drift.moves
    ]
    if rows:
        yield Text("Shares are of the cluster that the rules give. Before, they are the rules' own error.", "quiet")
        yield Grid(["By the rules", "By the fresh labels", "Rows", *_CHANGE], rows)  # type: ignore[arg-type]
