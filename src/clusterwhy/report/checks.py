"""The audit of protected columns, and the drift of a new table, as text."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..analysis.audit import STRONGLY, Audit, Group, ProtectedColumn, Proxy
from ..analysis.drift_result import Drift, Move, Shift
from ..models.ruleset import RuleSet
from ..models.wording import outcome_words, percent, plural, printable, quoted, rule_lines
from ..support.options import option
from .document import Figure
from .sentences import some
from .tables import paragraphs, text_table

_MOST_MOVES = 10  # Smaller moves are mostly the rules' own error.
_MOST_COLUMNS = 30  # About a screen.


def audit_text(audit: Audit) -> str:
    """A table and a verdict for each protected column."""
    return paragraphs(*(_protected_column(column, audit.outcomes) for column in audit.columns))


def proxy_verdict(column: ProtectedColumn) -> str:
    """One sentence on the columns that stand in for a protected one."""
    name = printable(column.name)
    if found := [_proxy(proxy) for proxy in column.proxies if proxy.stands_in]:
        return f"Standing in for {name}, by Cramér's V: {', '.join(found)}."
    nearest = f" The nearest, by Cramér's V, is {_proxy(column.proxies[0])}." if column.proxies else ""
    return f"No single column in the rules stands in for {name}.{nearest}"


def _proxy(proxy: Proxy) -> str:
    return f"{printable(proxy.column)} ({proxy.strength:.2f}{', strongly' if proxy.strength >= STRONGLY else ''})"


def _protected_column(column: ProtectedColumn, outcomes: Sequence[str]) -> str:
    name = printable(column.name)
    by_group = [dict(group_cells(group, outcomes)) for group in column.groups]
    rows = ([heading, *(cells[heading].text for cells in by_group)] for heading in by_group[0])
    table = text_table(["", *(group.name for group in column.groups)], rows)
    lines = [f"Share of each group of {name} under each outcome and rule:", table, proxy_verdict(column)]
    return "\n".join(filter(None, [*lines, influence_words(column, outcomes)]))


def influence_words(column: ProtectedColumn, outcomes: Sequence[str]) -> str:
    name = printable(column.name)
    if column.influence:
        effect = f"for {column.influence:.2%} of rows" if outcomes else f"by {column.influence:.4g} on average"
        return f"The model itself uses {name}: changing nothing else changes its answer {effect}."
    return "" if column.influence is None else f"Changing {name} alone changed none of the model's answers."


def group_cells(group: Group, outcomes: Sequence[str]) -> Iterator[tuple[str, Figure]]:
    """Each heading of the table, with this group's cell."""
    yield "rows", Figure.count(group.n_rows)
    if group.fidelity is None and outcomes:
        yield from zip((f"outcome {outcome}" for outcome in outcomes), map(Figure.share, group.by_outcome), strict=True)
    elif group.fidelity is None:
        yield "mean answer", _number(group.mean)
    elif outcomes:
        for at, outcome in enumerate(outcomes):
            yield f"model says {outcome}", Figure.share(group.model_by_outcome[at])
            yield f"rules say {outcome}", Figure.share(group.by_outcome[at])
        yield "rules agree with model", Figure.share(group.fidelity)
    else:
        yield "mean of model", _number(group.model_mean)
        yield "mean of rules", _number(group.mean)
        yield "mean absolute difference", _number(group.fidelity)
    for number, share in enumerate(group.by_rule, 1):
        yield f"rule {number}", Figure.share(share)


def _number(value: float | None) -> Figure:
    return Figure(value, f"{value:.5g}")


def drift_text(drift: Drift) -> str:
    """What ``clusterwhy check`` prints."""
    clusters = (
        [_name(cluster.label), f"{cluster.n_rows:,}", *_change(cluster.share, cluster.drifted, "shrank", "grew")]
        for cluster in drift.clusters
    )
    columns = (
        [column.test, *_change(column.share, column.drifted, "drifted", "drifted")]
        for column in drift.columns[:_MOST_COLUMNS]
    )
    return paragraphs(
        f"{drift_overview(drift)} {drift_verdict(drift)}\n{_watched(drift)}",
        text_table([f"Cluster, by {_model(drift)}", "Rows", "Before", "Now", ""], clusters, left=(0, 4)),
        text_table(["Largest change in each column", "Before", "Now", ""], columns, left=(0, 3)),
        "\n".join(_column_remarks(drift)),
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
    return f"Drift in: {', '.join(findings)}." if findings else "No drift."


def _watched(drift: Drift) -> str:
    shown = f", of which the {_MOST_COLUMNS} most changed are shown" if len(drift.columns) > _MOST_COLUMNS else ""
    absent = f" Not in this table: {some(list(map(printable, drift.absent)))}." if drift.absent else ""
    return f"Watched {plural(len(drift.columns), 'column')}{shown}.{absent}"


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
