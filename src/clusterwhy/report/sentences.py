"""What the terminal summary and the report both say, in words."""

from collections import defaultdict
from collections.abc import Mapping
from math import ceil, floor

from ..analysis.summary import POOR_FIT, Cluster, Summary, joint
from ..models.rule import Rule
from ..models.wording import conjunction_words, percent, plural, printable, quoted, shortened

# More names than these would bury the sentence that they stand in.
_MOST_LISTED = 8
_MOST_NAMED = 4


def overview(summary: Summary) -> str:
    n_clusters = sum(not cluster.is_noise for cluster in summary.clusters)
    size = f"{plural(summary.n_rows, 'row')}, {plural(summary.n_columns, 'column')}"
    return f"{size}, {plural(n_clusters, 'cluster')} {summary.origin}."


def answer(summary: Summary) -> str:
    """The report's opening, for a reader who goes no further."""
    found = sorted((cluster for cluster in summary.clusters if not cluster.is_noise), key=lambda cluster: -cluster.size)
    *others, last = (_introduce(cluster, summary.n_labelled) for cluster in found[:_MOST_NAMED])
    between, before_last = ("; ", "; and ") if any("," in words for words in (*others, last)) else (", ", " and ")
    names = f"{between.join(others)}{before_last}{last}" if others else last
    rows = "the rows" if summary.fidelity.basis == "fitted rows" else "rows that were held out"
    return (
        f"The {plural(summary.n_labelled, 'row')} fall into {plural(len(found), 'cluster')} {summary.origin}"
        f"{'. The largest are' if len(found) > _MOST_NAMED else ':'} {names}. "
        f"A list of {plural(len(summary.rules), 'rule')} gives the right cluster for {percent(summary.fidelity.share)} "
        f"of {rows}, where guessing would give {percent(summary.fidelity.baseline)}."
    )


def _introduce(cluster: Cluster, n_rows: int) -> str:
    words = f"{cluster.name} ({percent(cluster.size / n_rows)})"
    is_word = cluster.has_own_name and cluster.called == cluster.title
    return f"{shortened(cluster.title)}, with {words}" if is_word else words


def left_out(reasons: Mapping[str, str]) -> str:
    by_reason = defaultdict(list)
    for name, reason in reasons.items():
        by_reason[reason].append(printable(name))
    groups = [f"{some(names)} ({reason})" for reason, names in by_reason.items()]
    return f"Left out: {'; '.join(groups)}." if groups else ""


def some(names: list[str]) -> str:
    shown = ", ".join(names[:_MOST_LISTED])
    return f"{shown} and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else shown


def description(rule: Rule) -> str:
    return conjunction_words(rule.conditions) if rule.conditions else "no short rule was found"


def fidelity(summary: Summary) -> str:
    """How often the rules are right, with the interval and the baseline, and on which rows."""
    figures, count = summary.fidelity, len(summary.rules)
    rules = f"These {count} rules give" if count > 1 else "This rule gives"
    guess = f"always guessing the largest gives {percent(figures.baseline)}"
    if figures.basis == "fitted rows":
        rows = summary.counted_on
        return f"{rules} the right cluster for {percent(figures.share)} of {rows} (none held out; {guess})"
    interval = f"{percent(figures.low).removesuffix('%')} to {percent(figures.high)}"
    if percent(figures.low) == percent(figures.high):
        interval = f"{floor(1000 * figures.low) / 10:g} to {ceil(1000 * figures.high) / 10:g}%"
    how = ", cross-validated" if figures.basis == "cross-validation" else ""
    return f"{rules} the right cluster for {percent(figures.share)} of held-out rows ({interval}{how}; {guess})"


def rule_cautions(summary: Summary) -> list[str]:
    """What the rules cannot do."""
    cautions = []
    figures = summary.fidelity
    if not summary.is_typed and not figures.beats_guessing and figures.share < 1 - (1 - figures.baseline) / 2:
        cautions.append(
            "The rules do no better than chance, so these columns do not explain the clusters. "
            "Are the labels in the same order as the rows?"
        )
    answered = {rule.outcome for rule in summary.rules}
    if lacking := [c for c in summary.clusters if c.label not in answered and not c.is_noise]:
        names = some([f"{shortened(cluster.called)} ({plural(cluster.size, 'row')})" for cluster in lacking])
        lack = "There is no rule" if summary.is_typed else "No rule was found"
        cautions.append(f"{lack} for {names}. The list gives those rows to other clusters.")
    return cautions


def fit_remark(cluster: Cluster) -> str:
    """That the description fits badly, if it does, with something better where there is any."""
    if cluster.description is None or cluster.description.f1 >= POOR_FIT:
        return ""
    if not cluster.better:
        return "Three columns fit it badly, and more do little better."
    both = joint(cluster.better)
    offer = "A longer rule covers" if len(cluster.better) == 1 else "Two alternatives cover"
    rules = [conjunction_words(rule.conditions) for rule in cluster.better]
    words = rules[0] if len(rules) == 1 else f"either ({rules[0]}) or ({rules[1]})"
    return f"Three columns fit it badly. {offer} {percent(both.recall)}, {percent(both.precision)} right: {words}."


def stand_in_remark(cluster: Cluster) -> str:
    swaps = [f"{_brief(swap.other)} would do as well as {_brief(swap.name)}" for swap in cluster.stand_ins]
    return f"{'; '.join(swaps)}." if swaps else ""


def stability_remark(kept: Mapping[str, float]) -> str:
    """How often a description keeps each of its columns when it is found again on half of the rows."""
    if all(share == 1 for share in kept.values()):
        return "Stable: every resample keeps these columns." if kept else ""
    return f"Kept under resampling: {', '.join(f'{_brief(name)} {percent(share)}' for name, share in kept.items())}."


def _brief(name: str) -> str:
    return shortened(quoted(name), 60)
