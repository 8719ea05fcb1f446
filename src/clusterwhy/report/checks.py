"""The drift of a new table, as text."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..analysis.drift_result import Drift, Move, Shift
from ..models.novelty import Renaming
from ..models.ruleset import RuleSet
from ..models.wording import outcome_words, percent, plural, printable, quoted, rule_lines
from ..support.options import option
from .sentences import some
from .tables import paragraphs, text_table

_MOST_MOVES = 10  # Smaller moves are mostly the rules' own error.
_MOST_COLUMNS = 30  # About a screen.


def drift_text(drift: Drift) -> str:
    """What ``clusterwhy check`` prints."""
    clusters = (
        [cluster_name(cluster.label), f"{cluster.n_rows:,}", *_change(cluster.share, cluster.drifted, "shrank", "grew")]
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
        f"{cluster_name(new)} is {'new' if old is None else f'the old {cluster_name(old)}'}"
        for new, old in drift.matches.items()
    ]
    return f"Fresh labels, matched by overlap: {', '.join(pairs)}."


def fidelity_change(drift: Drift) -> str:
    if not drift.fidelity:
        return ""
    before, now, _ = _change(drift.fidelity)
    return f"The rules are right for {now} of the labelled rows, and were for {before} of the fitted ones."


def move_target(move: Move) -> str:
    return f"{cluster_name(move.label)} (new)" if move.target is None else cluster_name(move.target)


def _move(move: Move) -> list[str]:
    change = _change(move.share, move.share.matters, "fewer", "more")
    return [f"{cluster_name(move.source)} -> {move_target(move)}", f"{move.n_rows:,}", *change]


def _change(shift: Shift, is_marked: bool = False, down: str = "", up: str = "") -> list[str]:
    """The share before and now, and a word for the direction if it ``is_marked``."""
    shares = ["-" if share is None else percent(share) for share in shift.to_dict().values()]
    direction = up if shift.now > shift.before else down
    return [*shares, direction if is_marked else ""]


def cluster_name(label: Any) -> str:
    return outcome_words(label, "cluster")
