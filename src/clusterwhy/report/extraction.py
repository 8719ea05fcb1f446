"""Rules that imitate a model, and the comparison of methods, as text and as JSON values."""

from typing import TYPE_CHECKING, Any

from ..models.ruleset import RuleSet
from ..models.wording import percent, plural, rule_lines
from . import sentences
from .facts import rules_as_list
from .tables import paragraphs, text_table

if TYPE_CHECKING:
    from ..methods.extraction.comparison import Comparison
    from ..methods.extraction.result import Extracted
    from ..methods.extraction.saved_answers import Extraction

_ONLY_IF_USED = ("terms", "queries", "model_seconds")


def comparison_text(comparison: "Comparison") -> str:
    """A row for each method, and what the fidelity means."""
    if comparison.metric == "accuracy":
        share, measure = "{:.1%}", "the share of answers that are the model's"
        guess = f" Always giving the commonest gets {comparison.baseline:.1%}."
    else:
        share, measure, guess = "{:.3f}", "R2 against the model", ""
    forms = {"method": "{}", "fidelity": share, "accuracy": share, "seconds": "{:.2f}", "model_seconds": "{:.2f}"}
    shown = [name for name in comparison.columns if name not in _ONLY_IF_USED or comparison[name].sum()]
    rows = [[forms.get(name, "{:,}").format(row[name]) for name in shown] for row in comparison.table.to_dicts()]
    table = text_table([name.replace("_", " ") for name in shown], rows)
    return f"{table}\nFidelity is {measure}, on {comparison.n_held_out:,} rows held out from these fits.{guess}"


def extraction_text(extraction: "Extraction") -> str:
    """What ``clusterwhy extract`` prints."""
    heading = f"{plural(extraction.n_rows, 'row')}, with the model's answers in {extraction.column!r}."
    return paragraphs(
        f"{heading} {sentences.left_out(extraction.left_out)}".strip(),
        extracted_text(extraction.rules),
        comparison_text(extraction.held_out) if len(extraction.held_out) > 1 else "",
        "\n".join(f"Note: {note}" for note in extraction.notes),
    )


def extraction_facts(extraction: "Extraction") -> dict[str, Any]:
    """What ``clusterwhy extract --json`` prints."""
    rules = rules_as_list(extraction.rules)
    if extraction.rules.task == "number":
        rules = [{"text": rule["text"], "rows": rule["rows"]} for rule in rules]
    return {
        "rows": extraction.n_rows,
        "predictions": extraction.column,
        "method": extraction.method,
        "left_out": extraction.left_out,
        "rules": rules,
        "comparisons": extraction.rules.n_comparisons,
        "metric": extraction.held_out.metric,
        "fidelity": extraction.rules.agreement.fidelity,
        "accuracy": extraction.rules.agreement.accuracy,
        "held_out_rows": extraction.held_out.n_held_out,
        "methods": extraction.held_out.table.to_dicts(),
        "audit": extraction.rules.audit and extraction.rules.audit.to_dict(),
        "notes": [str(note) for note in extraction.notes],
    }


def extracted_text(rules: "Extracted") -> str:
    """The rules with their counts, how well they follow the model, and any audit."""
    remedy = "" if rules.agreement.is_held_out else "\nNo rows were held out: compare and score measure on others."
    return paragraphs(_rule_table(rules), agreement_words(rules) + remedy, repr(rules.audit) if rules.audit else "")


def _rule_table(rules: RuleSet) -> str:
    n_rows = sum(rule.n_rows for rule in rules)
    columns = {
        "Rule": [str(at + 1) for at in range(len(rules))],
        "Rows": [f"{rule.n_rows:,}" for rule in rules],
        "Share": [percent(rule.n_rows / n_rows) for rule in rules],
    }
    if rules.task != "number":
        columns["Agrees"] = [percent(rule.precision) if rule.n_rows else "-" for rule in rules]
    return text_table([*columns, ""], zip(*columns.values(), rule_lines(rules), strict=True), left=[len(columns)])


def agreement_words(rules: "Extracted") -> str:
    agreement = rules.agreement
    rows = plural(agreement.n_rows, "held-out row" if agreement.is_held_out else "fitted row")
    if rules.task == "number":
        form, basis = "R2 {:.3f}", f"on {rows}"
    else:
        form, basis = "{:.1%}", f"of {rows} (always giving the commonest answer gets {agreement.baseline:.1%})"
    text = f"Fidelity to the model: {form.format(agreement.fidelity)} {basis}."
    if agreement.accuracy is not None:
        text += f" Accuracy against the truth: {form.format(agreement.accuracy)}."
    return text
