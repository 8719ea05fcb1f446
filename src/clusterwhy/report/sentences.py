"""What the terminal summary and the report both say, in words."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import ceil, floor

from ..analysis.detail import MOST_IN_FULL
from ..analysis.summary import POOR_FIT, Cluster, Summary
from ..analysis.verdict import MOST_OF_CLUSTER, shares_found
from ..data.column import FEWEST_ROWS
from ..models.conditions import AtLeast
from ..models.rule import Rule
from ..models.wording import conjunction_words, percent, plural, printable, quoted, shortened
from ..support.options import option

_BOX_COLUMNS = 3  # A description of more was sought as a checklist, and needs all of its items.
# More names than this would bury the sentence that they stand in.
_MOST_LISTED = 8
_FEWEST_TO_TELL = 20  # Rows. With fewer, rules can fail on held-out ones however clear the clusters are.


def overview(summary: Summary) -> str:
    n_clusters = sum(not cluster.is_noise for cluster in summary.clusters)
    size = f"{plural(summary.n_rows, 'row')}, {plural(summary.n_columns, 'column')}"
    words = f"{size}, {plural(n_clusters, 'cluster')} {summary.origin}."
    if summary.weighting is None:
        return words
    rows = "the sampled rows" if summary.is_sampled else "the rows"
    return f"{words} Weighted: {rows} tell as much as {round(summary.weighting.effective_rows):,} equal ones."


def left_out(reasons: Mapping[str, str]) -> str:
    by_reason = defaultdict(list)
    for name, reason in reasons.items():
        by_reason[reason].append(printable(name))
    groups = [f"{some(names)} ({reason})" for reason, names in by_reason.items()]
    return f"Left out: {'; '.join(groups)}." if groups else ""


def and_words(items: Sequence[object]) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def some(names: list[str]) -> str:
    shown = ", ".join(names[:_MOST_LISTED])
    return f"{shown} and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else shown


def description(rule: Rule) -> str:
    return conjunction_words(rule.conditions) if rule.conditions else "no short rule was found"


def rules_give(count: int) -> str:
    return f"These {count} rules give" if count > 1 else "This rule gives"


def fidelity(summary: Summary) -> str:
    """How often the rules are right, with the interval and the baseline, and on which rows."""
    figures, rules = summary.fidelity, rules_give(len(summary.rules))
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
    cautions = [caution] if (caution := chance_caution(summary)) else []
    answered = {rule.outcome for rule in summary.rules}
    if lacking := [c for c in summary.clusters if c.label not in answered and not c.is_noise]:
        names = some([f"{shortened(cluster.called)} ({plural(cluster.size, 'row')})" for cluster in lacking])
        lack = "There is no rule" if summary.is_typed else "No rule was found"
        cautions.append(f"{lack} for {names}. The list gives those rows to other clusters.")
    found = shares_found(summary.rules)
    if missed := [c for c in summary.clusters if found.get(c.label, 1) < MOST_OF_CLUSTER and not c.is_noise]:
        shares = some([f"{percent(found[cluster.label])} of {shortened(cluster.called)}" for cluster in missed])
        cautions.append(f"The rules find only {shares}, and give the other rows to other clusters.")
    return cautions


def chance_caution(summary: Summary) -> str:
    """That the rules are not shown to beat guessing, if so, with the likeliest cause."""
    figures = summary.fidelity
    halfway = (1 + figures.baseline) / 2
    if summary.is_typed or figures.beats_guessing or figures.share >= halfway:
        return ""
    fits = [cluster.quality.f1 for cluster in summary.clusters if cluster.quality]
    is_describable = any(fit >= max(POOR_FIT, halfway) for fit in fits)
    budget = summary.max_comparisons
    if budget is not None and (is_describable or budget < len(fits)):
        return f"The rules do no better than chance within {option('max_comparisons', budget)}. Allow more comparisons."
    are_tiny = all(cluster.size < FEWEST_ROWS for cluster in summary.clusters)
    if summary.n_labelled < _FEWEST_TO_TELL or figures.high >= halfway or are_tiny:
        return "Too few rows to tell whether the rules do better than chance."
    verdict = "The rules do no better than chance, so these columns do not explain the clusters."
    return f"{verdict} Are the labels in the same order as the rows?" if summary.labels_given else verdict


def is_held_out(summary: Summary) -> bool:
    return all(cluster.quality.is_held_out for cluster in summary.clusters if cluster.quality)


def quality_basis(summary: Summary) -> str:
    """The rows that Covers and Right speak of."""
    if is_held_out(summary):
        return f"Covers and Right are estimated on held-out rows{' of the sample' if summary.is_sampled else ''}."
    return f"Covers and Right are counted on {summary.counted_on}, with none held out."


def why_no_figures(cluster: Cluster) -> str:
    if cluster.quality or cluster.description is None:
        return ""
    if not cluster.description.conditions:
        return "No short rule was found."
    return f"Too few rows to tell how well it is described: that takes {FEWEST_ROWS} different ones."


def is_checklist(rule: Rule) -> bool:
    return any(isinstance(condition, AtLeast) for condition in rule.conditions)


def fit_remark(cluster: Cluster, summary: Summary) -> str:
    """That the description has no figures, or fits badly, with something better where there is any."""
    if cluster.quality is None and not cluster.better:
        return why_no_figures(cluster) if cluster.description and cluster.description.conditions else ""
    if cluster.quality and cluster.quality.f1 >= POOR_FIT:
        return ""
    if cluster.description and (is_checklist(cluster.description) or len(cluster.description.columns) > _BOX_COLUMNS):
        return "Even a checklist fits it badly."
    if (both := cluster.better_quality) is None:
        were_more_tried = len(summary.clusters) <= MOST_IN_FULL
        return f"Three columns fit it badly{', and more do little better' if were_more_tried else ''}."
    if not cluster.better:  # The gate has withheld it.
        return "Three columns fit it badly."
    if len(cluster.better) > 1:
        offer = "Two alternatives cover"
    else:
        offer = "A checklist covers" if is_checklist(cluster.better[0]) else "A longer rule covers"
    rules = [conjunction_words(rule.conditions) for rule in cluster.better]
    words = rules[0] if len(rules) == 1 else f"either ({rules[0]}) or ({rules[1]})"
    return f"Three columns fit it badly. {offer} {percent(both.covers)}, {percent(both.right)} right: {words}."


def stand_in_remark(cluster: Cluster) -> str:
    return " ".join(
        f"{_brief(swap.other)} would do as well as {_brief(swap.name)}: {conjunction_words(swap.rule.conditions)}."
        for swap in cluster.stand_ins
    )


def stability_remark(kept: Mapping[str, float]) -> str:
    """How often a description keeps each of its columns when it is found again on half of the rows."""
    if all(share == 1 for share in kept.values()):
        return "Stable: every resample keeps these columns." if kept else ""
    return f"Kept under resampling: {', '.join(f'{_brief(name)} {percent(share)}' for name, share in kept.items())}."


def _brief(name: str) -> str:
    return shortened(quoted(name), 60)
