"""What a threshold tree and CLASSIX say of their own steps, in words."""

from typing import TYPE_CHECKING

import numpy as np

from ..data.column import Column
from ..data.table import Table
from ..models.reasons import cell_words
from ..models.wording import answer_words, condition_words, plural, quoted

if TYPE_CHECKING:
    from ..methods.classix.reasons import Grouping, PairReason, RowReason
    from ..methods.threshold_tree.rules import TreePath

_MOST_LINES, _MOST_COLUMNS = 10, 5  # Of the printed starting points, so that they fit a screen.


def path_words(path: "TreePath") -> str:
    answer = answer_words(path.outcome, "cluster")
    if not path.conditions:
        return f"The row gets {answer}, as every row does."
    lines = [f"The row gets {answer} by this path:"]
    for step in path.conditions:
        lines.append(f"  {condition_words(step)} (it is {cell_words(step.columns[0], path.row)})")
    return "\n".join(lines)


def classix_row_words(reason: "RowReason") -> str:
    place = f"is in group {reason.group}, {reason.distance:.3g} from its starting point, row {reason.start}"
    if reason.row == reason.start:
        place = f"is the starting point of group {reason.group}"
    if not reason.reassigned:
        return f"Row {reason.row} {place}. The group is part of cluster {reason.cluster}."
    fate = "is noise" if reason.cluster < 0 else f"joined the nearest large one, cluster {reason.cluster}"
    return f"Row {reason.row} {place}. The group's own cluster was too small, so it {fate}."


def classix_pair_words(pair: "PairReason") -> str:
    first, second = pair.first, pair.second
    rows = f"Rows {first.row} and {second.row}"
    one, other = answer_words(first.cluster, "cluster"), answer_words(second.cluster, "cluster")
    both = f"{rows} are both {'noise' if first.cluster < 0 else f'in {one}'}"
    if pair.relation == "group":
        return f"{both}, because both are in group {first.group}, within the radius of row {first.start}."
    if pair.relation == "chain":
        steps = [f"  group {step.group} to group {step.next_group}: {step.length:.3g} apart" for step in pair.chain]
        return "\n".join([f"{both}, because a chain of {plural(len(steps), 'link')} joins their groups:", *steps])
    verdict = f"{rows} are apart, in {one} and {other}"
    if first.cluster == second.cluster:
        verdict = both if first.cluster < 0 else f"{both}, but only because a small cluster was moved"
    return f"{verdict}: no chain of links joins their groups.\n  {first}\n  {second}"


def grouping_words(found: "Grouping") -> str:
    largest = np.argsort(-found.groups.sizes, kind="stable")[:_MOST_LINES].tolist()
    lines = [*found.sentences(), "The starting points of the largest groups:"]
    for group in largest:
        row = found.start_rows.take(np.array([group]))
        cells = [f"{quoted(column.name)} = {_brief(column, row)}" for column in row.columns]
        if len(cells) > _MOST_COLUMNS:
            cells[_MOST_COLUMNS:] = ["..."]
        size, cluster = plural(found.groups.sizes[group], "row"), answer_words(int(found.clusters[group]), "cluster")
        start = f"row {found.groups.first_rows[group]} ({', '.join(cells)})"
        lines.append(f"  group {group}, {size}, {cluster}: {start}")
    return "\n".join(lines)


def _brief(column: Column, row: Table) -> str:
    """A cell in words, with a fraction cut to six digits."""
    value = row[column].item()
    is_fraction = column.kind == "number" and 0 < value % 1 < 1 and abs(value) < 1e6
    return f"{value:.6g}" if is_fraction else cell_words(column, row)
