"""The audit of protected columns, and the drift of a new table, as text."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..analysis.audit import STRONGLY, Audit, Average, Measure, ProtectedColumn, Proxy
from ..analysis.drift_result import Drift, Move, Shift
from ..data.column import FEWEST_ROWS
from ..models.novelty import Renaming
from ..models.ruleset import RuleSet
from ..models.wording import outcome_words, percent, plural, printable, quoted, rule_lines
from ..support.options import option
from .document import Figure, cell_text
from .sentences import some
from .tables import paragraphs, text_table

_MOST_MOVES = 10  # Smaller moves are mostly the rules' own error.
_MOST_COLUMNS = 30  # About a screen.

_ANSWERS = {
    "share": {"truth": "truly", "model": "model says", "rules": "rules say"},
    "mean": {"truth": "true mean", "model": "mean of model", "rules": "mean of rules"},
}
RATIO_KEY = (
    "Ratio is the lowest group's figure over the highest's, among those of "
    f"{FEWEST_ROWS} rows or more. For a favourable outcome, auditors question one under 0.8."
)


def audit_text(audit: Audit) -> str:
    """A table and a verdict for each protected column."""
    return paragraphs(*(_protected_column(audit, column) for column in audit.columns), RATIO_KEY)


def proxy_verdict(column: ProtectedColumn) -> str:
    """One sentence on the columns that stand in for a protected one."""
    name = printable(column.name)
    if found := [_proxy(proxy) for proxy in column.proxies if proxy.stands_in]:
        return f"Standing in for {name}, by Cramér's V: {', '.join(found)}."
    nearest = f" The nearest, by Cramér's V, is {_proxy(column.proxies[0])}." if column.proxies else ""
    return f"No single column in the rules stands in for {name}.{nearest}"


def _proxy(proxy: Proxy) -> str:
    return f"{printable(proxy.column)} ({proxy.strength:.2f}{', strongly' if proxy.strength >= STRONGLY else ''})"


def _protected_column(audit: Audit, column: ProtectedColumn) -> str:
    headings, rows = group_table(audit, column)
    table = text_table(headings, ([cell_text(cell) for cell in row] for row in rows))
    lines = [f"By group of {printable(column.name)}:", table, proxy_verdict(column)]
    return "\n".join(filter(None, [*lines, influence_words(column, audit.outcomes)]))


def influence_words(column: ProtectedColumn, outcomes: Sequence[str]) -> str:
    name = printable(column.name)
    if column.influence:
        effect = f"for {column.influence:.2%} of rows" if outcomes else f"by {column.influence:.4g} on average"
        return f"The model itself uses {name}: changing nothing else changes its answer {effect}."
    return "" if column.influence is None else f"Changing {name} alone changed none of the model's answers."


def group_table(audit: Audit, column: ProtectedColumn) -> tuple[list[str], list[list[str | Figure]]]:
    """The headings and rows of a table that has a column for each group."""
    groups = column.groups
    has_model = groups[0].fidelity is not None
    rows: list[list[str | Figure]] = [["rows", *(Figure.count(group.n_rows) for group in groups), ""]]
    for measure in audit.measures(column):
        if heading := _measure_heading(measure, audit.outcomes):
            ratio = "" if measure.ratio is None else Figure.score(measure.ratio)
            rows.append([heading, *(_average(measure, figure) for figure in measure.by_group), ratio])
    if has_model and audit.outcomes:
        rows.append(["rules agree with model", *(Figure.share(group.fidelity) for group in groups), ""])
    elif has_model:
        rows.append(["rules' distance from model", *(_number(group.fidelity) for group in groups), ""])
    for at in range(len(groups[0].by_rule)):
        rows.append([f"answered by rule {at + 1}", *(Figure.share(group.by_rule[at]) for group in groups), ""])
    return ["", *(group.name for group in groups), "Ratio"], rows


def _measure_heading(measure: Measure, outcomes: Sequence[str]) -> str:
    """Empty for a line that another repeats: of two outcomes, one's false positives are the other's false negatives."""
    outcome = measure.outcome
    if measure.name in _ANSWERS:
        return f"{_ANSWERS[measure.name][measure.of]} {outcome or ''}".rstrip()
    heading = f"{measure.of}: {measure.name.replace('_', ' ')}"
    if outcome is None:
        return heading
    if len(outcomes) != 2:
        return f"{heading} for {outcome}"
    negative, positive = sorted(outcomes)
    said, true = (positive, negative) if measure.name == "false_positive_rate" else (negative, positive)
    return f"{heading} ({said}, but truly {true})" if outcome == positive else ""


def _average(measure: Measure, figure: Average | None) -> Figure:
    """A rate that is taken over only some of its group says how many."""
    if figure is None:
        return Figure.share(None)
    if measure.name.startswith("mean"):
        return _number(figure.value)
    if measure.name.startswith("false"):
        return Figure(figure.value, f"{percent(figure.value)} of {figure.n_rows:,}", "share")
    return Figure.share(figure.value)


def _number(value: float | None) -> Figure:
    return Figure(value, f"{value:.5g}")


def drift_text(drift: Drift) -> str:
    """What ``clusterwhy check`` prints."""
    clusters = (
        [_name(cluster.label), f"{cluster.n_rows:,}", *_change(cluster.share, cluster.drifted, "shrank", "grew")]
        for cluster in drift.clusters
    )
    shown = (column.shown for column in drift.columns if column.drifted)
    columns = [[test, *_change(share, True, "fell", "rose")] for test, share in shown][:_MOST_COLUMNS]
    warning = [f"Do not rely on {_model(drift)} for this table.", *map(str, drift.renamings)]
    return paragraphs(
        "\n".join(warning) if drift.renamings else "",
        f"{drift_overview(drift)} {drift_verdict(drift)}",
        text_table([f"Cluster, by {_model(drift)}", "Rows", "Before", "Now", ""], clusters, left=(0, 4)),
        text_table(["Columns that drifted: rows where", "Before", "Now", ""], columns, left=(0, 3)) if columns else "",
        "\n".join([*_column_remarks(drift), *other_columns(drift, _MOST_COLUMNS)]),
        _decay(drift),
    )


def _model(drift: Drift) -> str:
    return "the scores" if drift.by_scorecard else "the rules"


def drift_overview(drift: Drift) -> str:
    sizes = f"{plural(drift.n_rows, 'row')}, against {drift.n_before:,} when {_model(drift)} were fitted."
    if drift.was_weighted == drift.is_weighted:
        return f"{sizes} Shares are weighted." if drift.is_weighted else sizes
    if drift.is_weighted:
        return f"{sizes} Only the new rows are weighted."
    return f"{sizes} Only the fitted rows are weighted: set {option('weights')} if the new ones should be."


def drift_verdict(drift: Drift) -> str:
    parts: dict[str, Sequence[Any]] = {"cluster size": drift.clusters, "column": drift.columns, "rule": drift.rules}
    findings = [plural(n, noun) for noun, found in parts.items() if (n := sum(part.drifted for part in found))]
    if drift.fidelity and drift.fidelity.has_fallen:
        findings.append("fidelity")
    if drift.renamings:
        findings.insert(0, "the names of categories")
    return f"Drift in: {', '.join(findings)}." if findings else "No drift."


def other_columns(drift: Drift, most: int | None = None) -> Iterator[str]:
    """A sentence for each kind of column that a table of at ``most`` so many drifted ones leaves out."""
    drifted = [column.name for column in drift.columns if column.drifted]
    steady = sorted((column.name for column in drift.columns if not column.drifted), key=str.casefold)
    groups = {
        "Also drifted": drifted[len(drifted[:most]) :],
        "Added, and not used": drift.added,
        "Not in this table": drift.absent,
        f"No drift in {plural(len(steady), 'other column' if drifted else 'column')}": steady,
    }
    for heading, names in groups.items():
        if names:
            yield f"{heading}: {some(list(map(printable, names)))}."


def renaming_words(found: Renaming) -> str:
    """For a report, which names no new category."""
    if found.sign == "vanished":
        unknown = f"an unknown value has {plural(found.n_rows, 'row')}"
        return f"{printable(found.column)} is no longer {quoted(found.category)} in any row, and {unknown}."
    return f"Most values of {printable(found.column)} are unknown to the rules."


def _column_remarks(drift: Drift) -> Iterator[str]:
    for column in drift.columns:
        if column.new_categories:
            yield f"New in {quoted(column.name)}: {', '.join(map(quoted, column.new_categories))}."
        if column.has_moved_on:
            yield f"The dates of {quoted(column.name)} have moved on, which does not count as drift."


def _decay(drift: Drift) -> str:
    if not drift.fidelity:
        return ""
    lines = rule_lines(RuleSet(tuple(decay.rule for decay in drift.rules))) if drift.rules else []
    rules = (
        [line, f"{decay.n_rows:,}", *_change(decay.right, decay.drifted, "decayed")]
        for line, decay in zip(lines, drift.rules, strict=True)
    )
    headings = [f"Moved, from {_model(drift)}' cluster", "Rows", "Share before", "Now", ""]
    moves = text_table(headings, map(_move, drift.moves[:_MOST_MOVES]), left=(0, 4))
    if len(drift.moves) > _MOST_MOVES:
        moves += f"\nand {plural(len(drift.moves) - _MOST_MOVES, 'smaller move')}"
    return paragraphs(
        f"{matches_words(drift)}\n{fidelity_change(drift)}",
        text_table(["Rule", "Rows", "Right before", "Now", ""], rules, left=(0, 4)) if lines else "",
        moves,
    )


def matches_words(drift: Drift) -> str:
    pairs = [
        f"{_name(new)} is {'new' if old is None else f'the old {_name(old)}'}" for new, old in drift.matches.items()
    ]
    return f"Fresh labels, matched by overlap: {', '.join(pairs)}."


def fidelity_change(drift: Drift) -> str:
    if not drift.fidelity:
        return ""
    before, now, _ = _change(drift.fidelity)
    return f"The rules are right for {now} of the labelled rows, and were for {before} of the fitted ones."


def move_target(move: Move) -> str:
    return f"{_name(move.label)} (new)" if move.target is None else _name(move.target)


def _move(move: Move) -> list[str]:
    change = _change(move.share, move.share.matters, "fewer", "more")
    return [f"{_name(move.source)} -> {move_target(move)}", f"{move.n_rows:,}", *change]


def _change(shift: Shift, is_marked: bool = False, down: str = "", up: str = "") -> list[str]:
    """The share before and now, and a word for the direction if it ``is_marked``."""
    shares = ["-" if share is None else percent(share) for share in shift.to_dict().values()]
    direction = up if shift.now > shift.before else down
    return [*shares, direction if is_marked else ""]


def _name(label: Any) -> str:
    return outcome_words(label, "cluster")
