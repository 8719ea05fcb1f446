"""The labels that a user hands to ``explain``: a column's name, an array, or a fitted clusterer."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..support.errors import InputError
from .labels import Label, Labels, is_noise, label_column, read_labels
from .loading import resolve_name
from .source import Source


@dataclass(frozen=True)
class GivenLabels:
    """Labels in the order in which they are shown, where they came from in words, and their column if they have one."""

    labels: Labels
    origin: str
    column: str | None = None


def read_given_labels(labels: Any, source: Source, data: Any) -> GivenLabels:
    """Read labels for the rows of ``source``. A model is asked about ``data``, the table as the user holds it."""
    if not source.n_rows:
        raise InputError("The table has no rows.")
    if isinstance(labels, str):
        name = resolve_name(source, labels)
        return GivenLabels(_in_order(label_column(source, name)), f"from {name!r}", name)
    origin = "as given"
    if is_model(labels):
        labels, origin = _from_model(labels, data, source.n_rows), f"from {type(_last_step(labels)).__name__}"
    return GivenLabels(_in_order(read_labels(labels, source.n_rows, allow_gaps=True)), origin)


def is_model(labels: Any) -> bool:
    return any(hasattr(type(labels), method) for method in ("fit", "predict"))


def _last_step(model: Any) -> Any:
    return model.steps[-1][1] if hasattr(model, "steps") else model


def _from_model(model: Any, data: Any, n_rows: int) -> Any:
    """A clusterer's own labels come first: it may have been fitted on a scaled copy, which a pipeline knows of."""
    own, name = getattr(_last_step(model), "labels_", None), type(_last_step(model)).__name__
    can_predict, is_pipeline = hasattr(model, "predict"), hasattr(model, "steps")
    if own is not None and (not can_predict or (len(own) == n_rows and not is_pipeline)):
        return own
    if not can_predict:
        raise InputError(f"This {name} has no labels. Fit it first, or pass it as method.")
    try:
        names = getattr(model, "feature_names_in_", None)
        return model.predict(data if names is None or not hasattr(data, "columns") else data[list(names)])
    except Exception as error:  # The model is the user's own, and may raise anything.
        if own is not None and len(own) == n_rows:
            return own
        reason = str(error).strip().splitlines()[0]
        raise InputError(f"This {name} cannot label the table: {reason} Pass its labels as an array.") from error


def _in_order(labels: Labels) -> Labels:
    """Whole floats become integers. Digits in text sort by value, so that c2 comes before c10. Noise is last."""
    if not labels.classes:
        raise InputError("All the labels are missing.")
    classes = labels.classes
    if all(isinstance(label, float) and label.is_integer() and abs(label) < 2**53 for label in classes):
        classes = tuple(map(int, classes))

    def key(label: Label) -> Any:
        if not isinstance(label, str):
            return is_noise(label), label
        return [int(part) if at % 2 else part.casefold() for at, part in enumerate(re.split(r"(\d{1,18})", label))]

    order = sorted(range(len(classes)), key=lambda code: key(classes[code]))
    return Labels(tuple(classes[code] for code in order), np.append(np.argsort(order), -1)[labels.codes])
