"""Rules from a file that holds a model's answers: the work of ``clusterwhy extract``."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import msgspec
import numpy as np

from ...analysis.audit import Audit, read_protected
from ...analysis.cautions import code_notes
from ...data.column import Kind
from ...data.labels import label_column
from ...data.loading import Missing, load_table, resolve_name
from ...data.source import Source
from ...data.table import missing_mask
from ...data.target import Output, read_target
from ...io.files import FileOptions, open_table
from ...models.ruleset import RuleSet
from ...models.wording import percent, plural, printable, rule_lines
from ...report.facts import rules_as_list
from ...support.arrays import Mask, Values
from ...support.errors import InputError
from ...support.writing import PathLike
from .comparison import Comparison, compare_on
from .default import extractor
from .oracle import Oracle


@dataclass(frozen=True)
class Extraction:
    """Rules fitted on all rows, and ``held_out``, where the method is measured on a quarter after a fit on the rest."""

    column: str
    method: str
    rules: RuleSet
    held_out: Comparison
    audit: Audit | None
    left_out: dict[str, str]
    notes: tuple[str, ...]

    @property
    def n_rows(self) -> int:
        return sum(rule.n_rows for rule in self.rules)

    @property
    def figures(self) -> dict[str, Any]:
        return next(row for row in self.held_out.table.to_dicts() if row["method"] == self.method)

    def to_dict(self) -> dict[str, Any]:
        rules = rules_as_list(self.rules)
        if self.rules.task == "number":
            rules = [{"text": rule["text"], "rows": rule["rows"]} for rule in rules]
        return {
            "rows": self.n_rows,
            "predictions": self.column,
            "method": self.method,
            "left_out": self.left_out,
            "rules": rules,
            "comparisons": self.rules.n_comparisons,
            "metric": self.held_out.metric,
            "fidelity": self.figures["fidelity"],
            "accuracy": self.figures.get("accuracy"),
            "held_out_rows": self.held_out.n_held_out,
            "methods": self.held_out.table.to_dicts(),
            "audit": msgspec.to_builtins(self.audit),
            "notes": list(self.notes),
        }

    def __str__(self) -> str:
        left_out = ", ".join(f"{printable(name)} ({reason})" for name, reason in self.left_out.items())
        heading = f"{plural(self.n_rows, 'row')}, with the model's answers in {self.column!r}."
        parts = [
            f"{heading} Left out: {left_out}." if left_out else heading,
            "\n".join(self._rule_table()),
            self._quality(),
            repr(self.held_out) if len(self.held_out) > 1 else "",
            repr(self.audit) if self.audit else "",
            "\n".join(f"Note: {note}" for note in self.notes),
        ]
        return "\n\n".join(filter(None, parts))

    def _rule_table(self) -> list[str]:
        width = 0 if self.rules.task == "number" else 8
        lines = [f"Rule    Rows{'Agrees'[:width]:>{width}}"]
        for at, (rule, text) in enumerate(zip(self.rules, rule_lines(self.rules), strict=True)):
            agrees = percent(rule.precision) if rule.n_rows else "-"
            lines.append(f"{at + 1:4}  {percent(rule.n_rows / self.n_rows):>6}{agrees[:width]:>{width}}  {text}")
        return lines

    def _quality(self) -> str:
        figures, rows = self.figures, plural(self.held_out.n_held_out, "held-out row")
        if self.rules.task == "number":
            said = f"Fidelity to the model: R2 {figures['fidelity']:.3f} on {rows}."
            return said + (
                f" Accuracy against the truth: R2 {figures['accuracy']:.3f}." if "accuracy" in figures else ""
            )
        guess = f"always giving the commonest answer gets {self.held_out.baseline:.1%}"
        said = f"Fidelity to the model: {figures['fidelity']:.1%} of {rows} ({guess})."
        return said + (f" Accuracy against the truth: {figures['accuracy']:.1%}." if "accuracy" in figures else "")


def imitate(
    path: PathLike,
    predictions: str,
    *,
    truth: str | None = None,
    method: str = "auto",
    max_comparisons: int | None = None,
    output: Output | None = None,
    compare: bool = False,
    exclude: Sequence[str] = (),
    protected: Sequence[str] = (),
    kinds: Mapping[str, Kind] | None = None,
    missing: Missing = (),
    random_state: int = 0,
    **options: Unpack[FileOptions],
) -> Extraction:
    """Imitate the column ``predictions`` of a file by rules on its other columns."""
    estimator = extractor(method, None, max_comparisons, random_state, output)
    source = open_table(path, **options)
    column, true_column = resolve_name(source, predictions), truth and resolve_name(source, truth)
    roles = {"excluded": exclude, "protected": protected, "the truth": [true_column] if true_column else []}
    set_aside = {resolve_name(source, name): role for role, names in roles.items() for name in names}
    loaded = load_table(source, exclude=[column, *set_aside], kinds=kinds, missing=missing)
    if not loaded.table.columns:
        raise InputError(f"No column is left to explain {column!r} with: the others are set aside, or of no use.")
    answers, is_known, kind = _answers(source, column, output, kinds, missing)
    if true_column:
        targets, has_target, _ = _answers(source, true_column, kind, kinds, missing)
        is_known &= has_target
    if not is_known.any():
        raise InputError(f"No row has an answer in {column!r}{f' and in {true_column!r}' if true_column else ''}.")
    table = loaded.table.take(is_known)
    oracle = Oracle.of(None, None, source.names, table, answers[is_known], kind)
    methods: dict[str, Any] = {"auto": "auto", "cart": "cart", "creepy": "creepy"} if compare else {}
    goal = read_target(table, targets[is_known], kind) if true_column else None
    held_out = compare_on(oracle, goal, methods | {method.lower(): estimator}, output, random_state)
    estimator.fit_oracle(oracle, read_protected(source, protected).take(is_known) if protected else None)
    skipped = int((~is_known).sum())
    notes = (
        *map(str, loaded.notes),
        *[f"Skipped, having no answer{' or no truth' if truth else ''}: {plural(skipped, 'row')}."] * bool(skipped),
        *code_notes(table),
        *_leak_notes(estimator.rules_, held_out),
    )
    left_out = loaded.left_out | set_aside
    return Extraction(column, method.lower(), estimator.rules_, held_out, estimator.audit_, left_out, notes)


def _leak_notes(rules: RuleSet, held_out: Comparison) -> list[str]:
    """A file of answers often holds the model's score too, from which the answers follow."""
    if len(rules.columns) != 1 or held_out["fidelity"].max() < 0.99:
        return []
    return [f"{rules.columns[0]!r} alone gives the answers. If it is another output of the model, --exclude it."]


def _answers(
    source: Source, name: str, output: Output | None, kinds: Mapping[str, Kind] | None, missing: Missing
) -> tuple[Values, Mask, Output]:
    """A column of answers, which rows have one, and whether they are labels or numbers."""
    others = [other for other in source.names if other != name]
    table = load_table(source, exclude=others, kinds=kinds, missing=missing, screen=False).table
    if not table.columns:
        raise InputError(f"The column {name!r} holds no labels or numbers.")
    values = table[table.columns[0]]
    is_known = ~missing_mask(values)
    if output != "label" and table.columns[0].kind == "number" and is_known.any():
        numbers = values.astype(np.float64)
        if (output := read_target(table.take(is_known), numbers[is_known], output).output) != "label":
            return numbers, is_known, output
    elif output in ("constant", "linear"):
        raise InputError(f"The column {name!r} holds no numbers, which {output} outcomes need.")
    labels = label_column(source, name)
    is_known &= labels.codes >= 0
    return labels.to_array() if is_known.any() else values, is_known, "label"
