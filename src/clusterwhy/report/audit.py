"""The audit of protected columns, as text and as a table."""

from collections.abc import Sequence

from ..analysis.audit_result import STRONGLY, Audit, Average, Measure, ProtectedColumn, Proxy
from ..data.column import FEWEST_ROWS
from ..models.wording import percent, printable
from .document import Figure, cell_text
from .tables import paragraphs, text_table

_MEAN_DIGITS, _ERROR_DIGITS = 5, 3  # Means differ in their later digits, and errors in their first.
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
