"""The audit of protected columns, as text and as a table."""

import math
from collections.abc import Sequence

from ..analysis.audit_result import STANDS_IN, STRONGLY, Audit, Average, Measure, ProtectedColumn, Proxy
from ..data.column import FEWEST_ROWS
from ..models.wording import percent, printable
from .document import Figure, cell_text
from .tables import paragraphs, text_table

_MEAN_DIGITS, _ERROR_DIGITS = 5, 3  # Means differ in their later digits, and errors in their first.
_ANSWERS = {
    "share": {"truth": "truly", "model": "model says", "rules": "rules say"},
    "mean": {"truth": "true mean", "model": "mean of model", "rules": "mean of rules"},
}
_FAIR_RATIO = 0.8  # The four-fifths rule.
_QUESTIONED = f"For a favourable outcome, auditors question one under {_FAIR_RATIO}."
RATIO_KEY = (
    f"Ratio is the lowest group's figure over the highest's, among those of {FEWEST_ROWS} rows or more. {_QUESTIONED}"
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


def audit_cautions(audit: Audit) -> list[str]:
    """What a summary must not leave out: the lowest ratio of answers, if an auditor would question it, and proxies."""
    ratios = [words for column in audit.columns if (words := _low_ratio_words(audit, column))]
    if ratios:
        ratios.append(_QUESTIONED)
    return ratios + [column.verdict for column in audit.columns if any(proxy.stands_in for proxy in column.proxies)]


def _low_ratio_words(audit: Audit, column: ProtectedColumn) -> str:
    answers = [m for m in audit.measures(column) if m.name in _ANSWERS and m.of != "truth" and _is_low(m.ratio)]
    if not answers:
        return ""
    measure = min(answers, key=lambda m: (m.of != "model", m.ratio))  # The model is what gets used.
    lowest, highest = (
        f"{_average(measure, measure.by_group[at]).text} for {column.groups[at].name}"
        for at in (measure.ratios.index(measure.ratio), measure.ratios.index(1))
    )
    heading = _measure_heading(measure, audit.outcomes)
    return (
        f"By {printable(column.name)}, “{heading}” is {lowest} and {highest}: a ratio of {cell_text(_ratio(measure))}."
    )


def _is_low(ratio: float | None) -> bool:
    return ratio is not None and _rounded(ratio, _FAIR_RATIO) < _FAIR_RATIO


def _ratio(measure: Measure) -> str | Figure:
    return "" if measure.ratio is None else Figure.score(_rounded(measure.ratio, _FAIR_RATIO))


def _rounded(value: float, *thresholds: float) -> float:
    """To two decimals, but never up to a threshold that it falls short of."""
    rounded = round(value, 2)
    if rounded in thresholds and value < rounded and not math.isclose(value, rounded):
        return round(rounded - 0.01, 2)
    return rounded


def _proxy(proxy: Proxy) -> str:
    strength = _rounded(proxy.strength, STANDS_IN, STRONGLY)
    return f"{printable(proxy.column)} ({strength:.2f}{', strongly' if proxy.strength >= STRONGLY else ''})"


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
            rows.append([heading, *(_average(measure, figure) for figure in measure.by_group), _ratio(measure)])
    if has_model and audit.outcomes:
        rows.append(["rules agree with model", *(Figure.share(group.fidelity) for group in groups), ""])
    elif has_model:
        rows.append(
            ["rules' distance from model", *(_number(group.fidelity or 0, _ERROR_DIGITS) for group in groups), ""]
        )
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
        return _number(figure.value, _MEAN_DIGITS if measure.name == "mean" else _ERROR_DIGITS)
    if measure.name.startswith("false"):
        return Figure(figure.value, f"{percent(figure.value)} of {figure.n_rows:,}", "share")
    return Figure.share(figure.value)


def _number(value: float, digits: int) -> Figure:
    rounded = float(f"{value:.{digits}g}")
    return Figure(value, f"{rounded:,.15g}")
