"""Rules from a file that holds a model's answers: the work of ``clusterwhy extract``."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from msgspec.structs import replace

from ...analysis.audit import read_protected
from ...analysis.cautions import code_notes, skipped_notes
from ...data.column import Column, Kind
from ...data.labels import label_column
from ...data.loading import Missing, load_table, resolve_name
from ...data.patterns import expand_names
from ...data.source import Source
from ...data.table import missing_mask
from ...data.target import Output, read_target
from ...io.files import FileOptions, open_table
from ...models.ruleset import RuleSet
from ...support.arrays import Mask, Values
from ...support.errors import InputError
from ...support.notes import Note
from ...support.writing import PathLike
from .comparison import Comparison, compare_methods
from .default import make_extractor
from .inquiry import Inquiry
from .oracle import Oracle
from .result import Extracted

_TOO_GOOD = 0.99  # A fidelity that no single input of a real model reaches.


@dataclass(frozen=True)
class Extraction:
    """Rules fitted on all rows. Their ``agreement`` is from ``held_out``, which fits on three quarters."""

    column: str
    method: str
    rules: Extracted
    held_out: Comparison
    left_out: dict[str, str]
    notes: tuple[Note, ...]
    protected: tuple[Column, ...] = ()

    @property
    def n_rows(self) -> int:
        return sum(rule.n_rows for rule in self.rules)


def extract_from_file(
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
    estimator = make_extractor(method, max_comparisons, random_state, output)
    source = open_table(path, **options)
    column, true_column = resolve_name(source, predictions), truth and resolve_name(source, truth)
    roles = {"excluded": exclude, "protected": protected, "the truth": [true_column] if true_column else []}
    set_aside = {name: role for role, names in roles.items() for name in expand_names(source, names, spared=column)}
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
    oracle = Oracle.of(None, None, source, table, answers[is_known], kind)
    methods: dict[str, Any] = {"auto": "auto", "cart": "cart", "creepy": "creepy"} if compare else {}
    goal = read_target(table, targets[is_known], kind) if true_column else None
    guarded = read_protected(source, protected).take(is_known) if protected else None
    inquiry, method = Inquiry(oracle, guarded, goal), method.lower()
    held_out = compare_methods(inquiry, methods | {method: estimator}, output, random_state)
    rules = replace(estimator._fit_inquiry(inquiry).rules_, agreement=held_out.rules[method].agreement)
    skipped = skipped_notes(int((~is_known).sum()), "answer or no truth" if truth else "answer")
    notes = (*loaded.notes, *skipped, *code_notes(table), *_leak_notes(rules, held_out))
    left_out = loaded.left_out | set_aside
    groups = () if guarded is None else guarded.columns
    return Extraction(column, method, rules, held_out, left_out, notes, groups)


def _leak_notes(rules: RuleSet, held_out: Comparison) -> list[Note]:
    """A file of answers often holds the model's score too, from which the answers follow."""
    is_of_terms = any(column.term for column in rules.inputs)
    if len(rules.columns) == 1 and not is_of_terms and held_out["fidelity"].max() >= _TOO_GOOD:
        return [Note("gives_answers", {"column": rules.columns[0]})]
    return []


def _answers(
    source: Source, name: str, output: Output | None, kinds: Mapping[str, Kind] | None, missing: Missing
) -> tuple[Values, Mask, Output]:
    """A column of answers, which rows have one, and whether they are labels or numbers."""
    table = load_table(source, only=[name], kinds=kinds, missing=missing, screen=False).table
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
