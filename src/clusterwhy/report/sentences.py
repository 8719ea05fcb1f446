"""What the terminal summary and the report both say, in words."""

from collections import defaultdict

from ..description.summary import POOR_FIT, Cluster, Summary, joint
from ..rules.rule import Rule
from ..rules.wording import conjunction_words, percent, plural, printable, quoted

_MOST_LISTED = 8


def overview(summary: Summary) -> str:
    n_clusters = sum(not cluster.is_noise for cluster in summary.clusters)
    size = f"{plural(summary.n_rows, 'row')}, {plural(summary.n_columns, 'column')}"
    return f"{size}, {plural(n_clusters, 'cluster')} {summary.origin}."


def left_out(summary: Summary) -> str:
    by_reason = defaultdict(list)
    for name, reason in summary.left_out.items():
        by_reason[reason].append(printable(name))
    groups = [f"{some(names)} ({reason})" for reason, names in by_reason.items()]
    return f"Left out: {'; '.join(groups)}." if groups else ""


def some(names: list[str]) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + f" and {more:,} more" * (more > 0)


def description(rule: Rule) -> str:
    return conjunction_words(rule.conditions) if rule.conditions else "no short rule was found"


def fidelity(summary: Summary) -> str:
    """How often the rules are right, with the interval and the baseline, and on which rows."""
    figures, count = summary.fidelity, len(summary.rules)
    rules = f"These {count} rules give" if count > 1 else "This rule gives"
    guess = f"always guessing the largest gives {percent(figures.baseline)}"
    if figures.basis == "fitted rows":
        return f"{rules} the right cluster for {percent(figures.share)} of all rows (none held out; {guess})"
    interval = f"{percent(figures.low).removesuffix('%')} to {percent(figures.high)}"
    how = ", cross-validated" * (figures.basis == "cross-validation")
    return f"{rules} the right cluster for {percent(figures.share)} of held-out rows ({interval}{how}; {guess})"


def rule_cautions(summary: Summary) -> list[str]:
    """What the rules cannot do."""
    cautions = []
    figures = summary.fidelity
    if not figures.beats_guessing and figures.share < 1 - (1 - figures.baseline) / 2:
        cautions.append(
            "The rules do no better than chance, so these columns do not explain the clusters. "
            "Are the labels in the same order as the rows?"
        )
    answered = {rule.outcome for rule in summary.rules}
    if lacking := [c for c in summary.clusters if c.label not in answered and not c.is_noise]:
        names = some([f"{cluster.called} ({plural(cluster.size, 'row')})" for cluster in lacking])
        cautions.append(f"No rule was found for {names}. The list gives those rows to other clusters.")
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
    swaps = [f"{quoted(swap.other)} would do as well as {quoted(swap.name)}" for swap in cluster.stand_ins]
    return f"{'; '.join(swaps)}." if swaps else ""
