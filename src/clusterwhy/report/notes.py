"""Notes in words. Each kind of note is the function of its name, which takes the note's facts."""

from collections.abc import Callable
from typing import Any

from ..analysis.structure import STABLE
from ..models.wording import number_words, percent, plural, printable
from ..support.errors import listed
from ..support.notes import Note
from ..support.options import option
from .sentences import and_words

WORDINGS: dict[str, Callable[..., str]] = {}

# Characters of a quoted line, and quoted examples, that are enough to find the place in a file.
_LINE_LENGTH, _EXAMPLES = 40, 3


def note_words(note: Note) -> str:
    """The note as a sentence, with the cells that it quotes after a colon."""
    sentence = WORDINGS[note.kind](**note.facts)
    if not note.cells:
        return sentence
    cells = [cell if len(cell) <= _LINE_LENGTH else f"{cell[: _LINE_LENGTH - 1]}…" for cell in note.cells]
    return f"{sentence.removesuffix('.')}: {listed(cells, _EXAMPLES)}."


def _wording(function: Callable[..., str]) -> Callable[..., str]:
    WORDINGS[function.__name__] = function
    return function


@_wording
def verbatim(text: str) -> str:
    """A sentence that an older file holds in place of its facts."""
    return text


@_wording
def better_scorecard(n_columns: int, fidelity: float) -> str:
    return (
        f"A scorecard, which adds up points for {plural(n_columns, 'column')}, would give {percent(fidelity)} of "
        "held-out rows their own cluster. See it in the report, with --scorecard, or with scorecard() in Python."
    )


# Reading the table.


@_wording
def guessed_encoding(encoding: str) -> str:
    return f"The file is not UTF-8, and was read as {encoding}. If words look wrong, set {option('encoding')}."


@_wording
def raw_matrix() -> str:
    return "Read the AnnData's raw values, as scanpy does. To explain X instead, delete raw."


@_wording
def searched_columns(count: int, width: int) -> str:
    return (
        f"Searched {count:,} of the matrix's {width:,} columns: those in which each cluster stands out most. "
        "The profile table lists them."
    )


@_wording
def clustered_components() -> str:
    return "The rows were clustered on the matrix's leading components (truncated SVD)."


@_wording
def chosen_sheet(sheet: str, sheets: list[str]) -> str:
    return f"Read the sheet {sheet!r} of {listed(sheets, 5)}. Choose another with {option('sheet')}."


@_wording
def skipped_title(line: int) -> str:
    return f"Skipped what stands above line {line}."


@_wording
def no_header() -> str:
    return f"There is no header, so the columns are called x0, x1 and so on. If there is one, set {option('header')}."


@_wording
def two_line_header(line: int) -> str:
    return f"The header takes two lines, ending on line {line}."


@_wording
def skipped_units(line: int) -> str:
    return f"Line {line} holds units or captions, and is not a row."


@_wording
def repeated_header(line: int) -> str:
    return f"Skipped the header where it is repeated, first on line {line}."


@_wording
def skipped_total(line: int) -> str:
    return f"Line {line} is a total or a note, and is not a row."


@_wording
def skipped_subtotals(line: int, count: int) -> str:
    return f"Skipped {plural(count, 'subtotal')}, {'first ' if count > 1 else ''}on line {line}."


@_wording
def repeated_name(number: int, name: str, new_name: str) -> str:
    return f"Column {number} repeats the name {name!r}, so it is called {new_name!r}."


@_wording
def merged_spellings(column: str) -> str:
    return f"In {column!r}, spellings that differ in case or spacing are one category."


@_wording
def unreadable_cells(column: str, kind: str, count: int) -> str:
    return f"In {column!r}, cells that are not a {kind} are read as missing ({count:,})."


@_wording
def other_convention(column: str, parameter: str, value: str) -> str:
    return f"In {column!r}, cells are written otherwise than in fitting, and read with {option(parameter, value)}."


# Columns and rows that could mislead.


@_wording
def likely_code(code: float, columns: list[str]) -> str:
    remedy = option("missing", int(code) if code == int(code) else code)
    return (
        f"{number_words(code)} lies far from the other values of {listed(columns, most=3)}. "
        f"If it means a missing value, say so with {remedy}."
    )


@_wording
def made_of_code(code: float, cluster: object) -> str:
    return f"Cluster {printable(str(cluster))} is mostly the rows that hold {number_words(code)}."


@_wording
def repeated_identifier(column: str, rows: int) -> str:
    return (
        f"There are about {rows:,} rows for each value of {column!r}, so these are clusters of rows. "
        "To cluster what it identifies, first sum up its rows into one."
    )


@_wording
def vanished_category(column: str, category: str, count: int) -> str:
    return (
        f"The rules test {column!r} for {category!r}, which no row has. "
        f"Was it renamed? A value that they do not know has {plural(count, 'row')}."
    )


@_wording
def unknown_categories(column: str, count: int, share: float) -> str:
    rename, allow = option("recode", {column: {"NEW": "KNOWN"}}), option("allow_new", column)
    return (
        f"In {column!r}, {plural(count, 'row')} ({percent(share)}) have values that the rules do not know. "
        f"If they were renamed, say so with {rename}. If they are new, use {allow}. The values are."
    )


@_wording
def empty_column(column: str, count: int) -> str:
    return f"The rules use {column!r}, which has no value in any of these {count:,} rows. Their answers may be wrong."


@_wording
def new_categories(column: str, count: int) -> str:
    return f"In {plural(count, 'row')}, {column!r} has a value not seen in fitting, which counts as a new category."


@_wording
def copies_labels(column: str) -> str:
    return (
        f"The column {column!r} copies the labels, so rules on it explain nothing else. "
        f"To see what the other columns say, leave it out with {option('exclude')}."
    )


@_wording
def gives_answers(column: str) -> str:
    return f"{column!r} alone gives the answers. If it is another output of the model, use {option('exclude')}."


@_wording
def skipped_rows(lacking: str, count: int) -> str:
    return f"Skipped, having no {lacking}: {plural(count, 'row')}."


@_wording
def searched_sample(count: int) -> str:
    return (
        f"The search ran on a sample of {plural(count, 'row')}. Sizes, rules and descriptions are "
        "counted on all rows, and the other figures on the sample."
    )


@_wording
def clustered_sample(count: int, sizes: dict[str, int]) -> str:
    shares = ", ".join(f"{size:,} in {name}" for name, size in sizes.items())
    return (
        f"The clusters are those of a random sample of {plural(count, 'row')}, and the figures are "
        f"counted on it. Of all rows, the rules put {shares}."
    )


# Finding the clusters.


@_wording
def chosen_k(k: int, elbow: int, silhouette: float, stability: float) -> str:
    why = "the elbow" if k == elbow else f"clearer than the elbow, which is {elbow}"
    evidence = f"silhouette {silhouette:.2f}, stability {stability:.2f}"
    return f"k = {k} is {why} ({evidence}). Set another with {option('n_clusters')}."


@_wording
def natural_groups(k: int, valley: float, silhouette: float, stability: float) -> str:
    evidence = f"valley {valley:.2f}, silhouette {silhouette:.2f}, stability {stability:.2f}"
    return f"The rows fall into {k} groups ({evidence}). Set another number with {option('n_clusters')}."


@_wording
def no_valley(k: int, stability: float) -> str:
    if stability >= STABLE:
        finding = "They are segments of one crowd, not natural groups."
    else:
        finding = "They are not natural groups, and other samples of the rows give other clusters."
    return (
        f"The structure is weak: the rows do not thin out between these {k} clusters (stability {stability:.2f}). "
        f"{finding} Set another number with {option('n_clusters')}."
    )


@_wording
def unstable_groups(k: int, stability: float) -> str:
    return (
        f"The structure is weak: other samples of the rows give other clusters than these {k} "
        f"(stability {stability:.2f}). Set another number with {option('n_clusters')}."
    )


@_wording
def noise_columns(columns: list[str]) -> str:
    return f"Left out of the clustering, as unrelated to the other columns: {listed(columns)}."


@_wording
def tree_cost(ratio: float, agreement: float) -> str:
    excess = f"{abs(ratio - 1):.1%}"
    against = "the same as" if excess == "0.0%" else f"{excess} {'less' if ratio < 1 else 'more'} than"
    share = percent(agreement)
    return f"The tree's clusters cost {against} those of k-means, which gives {share} of the rows the same one."


@_wording
def tuned_count(silhouette: float) -> str:
    return (
        f"OrCHiD chose the number of clusters by their silhouette on held-out rows, which is {silhouette:.2f}. "
        f"Set another with {option('n_clusters')}."
    )


@_wording
def other_count(method: str, found: int, asked: int) -> str:
    return f"{method} found {plural(found, 'cluster')}, and no way to make the {asked} that were asked for."


@_wording
def rules_define_clusters() -> str:
    return "The rules define these clusters, so they are right for every row by construction."


@_wording
def bookkeeping(columns: list[str]) -> str:
    return (
        f"Left out of the clustering, as a survey's bookkeeping: {listed(columns)}. Choose with {option('cluster_on')}."
    )


@_wording
def likely_weights(columns: list[str]) -> str:
    remedy = f"To weight the rows, set {option('weights', columns[0])}."
    return f"Left out, as it looks like a survey weight: {listed(columns)}. {remedy}"


@_wording
def weighted(column: str | None) -> str:
    by_column = f" by {column!r}" if column else ""
    return f"Shares, typical values and fidelity are weighted{by_column}. Counts are of rows."


@_wording
def off_scale(column: str) -> str:
    return f"Some answers in {column!r} are not on the scale that you gave, and stay off it."


@_wording
def unused_text(column: str) -> str:
    return f"To use the words in {column!r}, set {option('kinds', {column: 'text'})}."


@_wording
def text_describes(columns: list[str]) -> str:
    return (
        f"The words in {listed(columns)} only describe the clusters. To form them by words, use {option('cluster_on')}."
    )


@_wording
def clustered_on_vectors() -> str:
    return "The clusters were formed on the given vectors. The columns only describe them."


@_wording
def clustered_on(columns: list[str]) -> str:
    return f"The clusters were formed on {listed(columns)}. The other columns only describe them."


# CLASSIX.


@_wording
def classix_groups(
    rows: int, columns: int, groups: int, radius: float, length: float, is_scaled: bool, distances: int
) -> str:
    units = "scaled units" if is_scaled else "the columns' units"
    return (
        f"CLASSIX gathered {plural(rows, 'row')} of {plural(columns, 'column')} into {plural(groups, 'group')} of "
        f"radius {radius:g} ({length:.3g} in {units}), computing {distances / rows:.1f} distances a row."
    )


@_wording
def classix_links(clusters: int, reach: float | None, fewest_rows: int | None) -> str:
    test = "their overlap is as dense as one of them"
    if reach is not None:
        test = f"their starting points are within {reach:g} radii"
        if fewest_rows:
            test += f" and each has {plural(fewest_rows, 'row')} or more"
    return f"Groups are linked if {test}, which gives {plural(clusters, 'cluster')}."


@_wording
def small_clusters(rows: int, min_size: int, is_noise: bool) -> str:
    fate = "noise" if is_noise else "moved to the nearest larger one"
    return f"In clusters of under {min_size:,} rows, and so {fate}: {plural(rows, 'row')}."


# BEEF.


def _request_words(boxes: int, width: int, per_box: bool) -> str:
    subject, features = "1 box" if boxes == 1 else f"{boxes} boxes", plural(width, "feature")
    return f"{subject} of {features} each" if per_box else f"{subject} on the same {features}"


@_wording
def box_costs(rows: int, shared_rows: int, shared_volume: float, overlap: int, impurity: int, exclusion: int) -> str:
    return (
        f"Of {rows:,} rows, {shared_rows:,} are in two boxes or more (overlap {overlap:,}, shared volume "
        f"{percent(shared_volume)}), {impurity:,} are in a box of another label (impurity), and {exclusion:,} are in "
        "no box (exclusion)."
    )


@_wording
def unboxed_labels(labels: list[object]) -> str:
    return f"No box is labelled {listed(labels)}."


@_wording
def heuristic_boxes(shares: dict[str, float], thresholds: dict[str, float], missed: list[str]) -> str:
    verdicts = []
    for name, share in shares.items():
        verb, side = "misses" if name in missed else "meets", "at most" if name == "overlap" else "at least"
        verdicts.append(f"{name} is {percent(share)} ({verb} {side} {100 * thresholds[name]:g}%)")
    return f"The boxes come from the heuristic, which proves nothing: {', '.join(verdicts)}."


@_wording
def sampled_boxes(searched: int, rows: int) -> str:
    return f"It searched a sample of {searched:,} rows. The counts are on all {rows:,}."


@_wording
def optimal_boxes(request: dict[str, Any], priority: list[str], rows: int, fringe: float | None) -> str:
    boxes, order = _request_words(**request), ", then ".join(priority)
    if fringe is None:
        return f"Proved optimal over all cuts of these {rows:,} rows, for {boxes}, by {order}."
    return (
        f"These are the best {boxes} by {order}, among those with bounds in the outer {percent(fringe)} of a "
        "cluster's range. Other bounds may do better."
    )


@_wording
def unproved_boxes(request: dict[str, Any], ending: str, bound: dict[str, int]) -> str:
    stop = {
        "time": "reached its time limit",
        "interrupt": "was interrupted",
        "size": "stopped because the next step needs too much memory or time",
    }[ending]
    cost = ", ".join(f"{name} {count:,}" for name, count in bound.items())
    reached = f"No answer can do better than {cost}." if any(bound.values()) else "It reached no bound above 0."
    return f"Not proved optimal: the search for {_request_words(**request)} {stop}. {reached}"


@_wording
def tied_solutions(found: int, asked: int, is_finished: bool) -> str:
    opening = f"Found {plural(found, 'solution')} of that cost"
    if found == asked:
        return f"{opening}, as many as were asked for."
    return f"{opening}, and there is no other." if is_finished else f"{opening} before the search ended."


@_wording
def mostly_unboxed() -> str:
    return (
        "Most rows are in no box, because purity comes first. For boxes that hold more, use more features "
        f"({option('n_features')}), features per box ({option('features_per_box', True)}), "
        f"or the heuristic ({option('solver', 'heuristic')})."
    )


@_wording
def chosen_boxes(boxes: int, price: float) -> str:
    return (
        f"The number of boxes is {boxes}: in quick trials, more did not put right {percent(price)} of the rows each. "
        "That choice is no part of any proof."
    )


@_wording
def no_pure_boxes(width: int, share: float) -> str:
    return (
        f"A quick trial found no pure boxes on {plural(width, 'feature')} that hold {percent(share)} of the rows. "
        f"For the optimal ones all the same, use {option('solver', 'optimal')}."
    )


# The user's changes.


@_wording
def merged_clusters(clusters: list[str], into: str) -> str:
    return f"Clusters {and_words(clusters)} were merged into {into}."


@_wording
def split_cluster(cluster: str, parts: list[str], is_weak: bool, is_stable: bool = False) -> str:
    caution = (
        f" They divide its rows{' stably' if is_stable else ''}, but may not be natural groups." if is_weak else ""
    )
    return f"Cluster {cluster} was split into {and_words(parts)}.{caution}"


@_wording
def weak_before_reshaping(is_stable: bool = False) -> str:
    before = "There were stable segments of one crowd" if is_stable else "The structure was weak"
    return f"{before} before reshaping. These clusters divide the rows, but may not be natural groups."


@_wording
def typed_rules(
    rows: int, right: list[int], comparisons: list[int], moved: float, shares: list[float] | None = None
) -> str:
    """``shares`` are those of the weight that each list gets right, if the rows have weights."""
    if shares:
        typed, searched = (
            f"{s:.1%} right with {plural(n, 'comparison')}" for s, n in zip(shares, comparisons, strict=True)
        )
        return (
            f"By weight, the typed rules get {typed}, and the searched list {searched}. "
            f"The edit changes the answer for {percent(moved)}. Neither figure holds rows out."
        )
    typed, searched = (
        f"{count:,} right ({count / rows:.1%}) with {plural(size, 'comparison')}"
        for count, size in zip(right, comparisons, strict=True)
    )
    gain = right[0] - right[1]
    verdict = f"{'gains' if gain > 0 else 'costs'} {plural(abs(gain), 'row')}" if gain else "costs nothing"
    return (
        f"Of {plural(rows, 'row')}, the typed rules get {typed}, and the searched list {searched}. "
        f"So the edit {verdict}, and it changes the answer for {percent(moved)} of the rows. "
        "Neither figure holds rows out, so expect less on new ones."
    )


@_wording
def idle_rules(numbers: list[int]) -> str:
    return (
        f"No row reaches and meets rule {' or '.join(map(str, numbers))}. Check its bounds and its place in the list."
    )


@_wording
def names_taken(overlaps: dict[str, float], unused: list[str]) -> str:
    shares = ", ".join(f"{name} {percent(share)}" for name, share in overlaps.items())
    taken = f"Names were taken over, each with the share of its rows that the earlier rules call so: {shares}."
    lost = f" No cluster clearly continues {and_words(unused)}." if unused else ""
    return f"{taken if overlaps else 'No earlier name was taken over.'}{lost}"
