"""Reading a scikit-learn pipeline that ends in trees, and tracing what the trees test back to the user's columns."""

import re
from copy import copy, deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from ..support.errors import InputError, first_line
from .from_sklearn import fitted_names
from .shap_values import ModelRows, TreeModel, as_rows, not_fitted, read_model

# Stands for a column in the names that a step gives its outputs. It has private characters, which no category holds.
_MARK = "\ue000{}\ue001"
_MARKED = re.compile(_MARK.format(r"(\d+)"))


def read(pipeline: Pipeline) -> TreeModel:
    """The last step's trees, taking the rows that the first step takes."""
    last = read_model(pipeline[-1])
    steps = deepcopy(_transformers(pipeline.steps[:-1]))
    if not steps:
        return last
    if not hasattr(steps[0], "n_features_in_"):
        raise _untraceable(steps[0])
    sources = np.array(_trace_steps(steps, list(range(steps[0].n_features_in_))))
    if len(sources) != last.n_columns:
        raise not_fitted(pipeline)
    transform = partial(_transform, steps=steps, absent=last.absent)
    return replace(
        last,
        n_columns=steps[0].n_features_in_,
        columns=fitted_names(steps[0]),
        spell=str,
        transforms=(transform, *last.transforms),
        picks_by_name=_picks_by_name(steps[0]),
        sources=sources if last.sources is None else sources[last.sources],
    )


def _picks_by_name(step: Any) -> bool:
    if isinstance(step, Pipeline):
        return any(map(_picks_by_name, _transformers(step.steps)[:1]))
    return isinstance(step, ColumnTransformer)


def _transformers(named_steps: list[tuple[str, Any]]) -> list[Any]:
    """Without "passthrough" and resamplers, which do nothing to new rows."""
    return [step for _, step in named_steps if hasattr(step, "transform")]


def _transform(rows: ModelRows, steps: list[Any], absent: float) -> ModelRows:
    table: Any = rows if isinstance(rows, np.ndarray) else rows.to_native()
    for step in steps:
        try:
            table = step.transform(table)
        except (TypeError, ValueError) as error:
            cause = first_line(error)
            raise InputError(
                f"The pipeline's {type(step).__name__} does not take these rows: {cause}. Give them as in fitting."
            ) from error
    if sparse.issparse(table):
        cells = table.tocoo()
        table = np.full(cells.shape, absent, np.result_type(cells.dtype, np.float32))
        table[cells.row, cells.col] = cells.data
    return as_rows(table)


def _trace_steps(steps: list[Any], sources: list[int]) -> list[int]:
    for step in steps:
        sources = _trace(step, sources)
    return sources


def _trace(step: Any, sources: list[int]) -> list[int]:
    """The user's column behind each output of a step, given the one behind each input."""
    if isinstance(step, Pipeline):
        return _trace_steps(_transformers(step.steps), sources)
    if isinstance(step, FeatureUnion):
        parts = [part for _, part in step.transformer_list if part != "drop"]
        return [source for part in parts for source in _trace(part, sources)]
    if isinstance(step, ColumnTransformer):
        return _trace_parts(step, sources)
    if step == "passthrough" or isinstance(getattr(step, "func", ""), np.ufunc | None):
        return sources
    return _trace_by_names(step, sources)


def _trace_parts(step: ColumnTransformer, sources: list[int]) -> list[int]:
    traced: list[int] = []
    for name, part, _ in step.transformers_:
        inputs = [sources[at] for at in step._transformer_to_input_indices[name]]
        width = step.output_indices_[name].stop - step.output_indices_[name].start
        if len(set(inputs)) == 1:  # Whatever is made of one column, such as the words of a text, is its own.
            traced += inputs[:1] * width
        elif width:
            traced += _trace(part, inputs)
    return traced


def _trace_by_names(step: Any, sources: list[int]) -> list[int]:
    """Ask a step what it would call its outputs if its inputs were named by marks, and see which mark each holds."""
    if not hasattr(step, "get_feature_names_out"):
        raise _untraceable(step)
    renamed = copy(step)
    if isinstance(step, OneHotEncoder):
        renamed.feature_name_combiner = "concat"  # The user's own may leave the column out.
    renamed.feature_names_in_ = np.array([_MARK.format(at) for at in range(len(sources))], object)
    names = renamed.get_feature_names_out(renamed.feature_names_in_)
    behind = [{sources[int(at)] for at in _MARKED.findall(name)} or set(sources) for name in names]
    if any(len(columns) > 1 for columns in behind):
        raise _untraceable(step)
    return [columns.pop() for columns in behind]


def _untraceable(step: Any) -> InputError:
    remedy = "Pass the last step, with the rows as the earlier steps transform them."
    if isinstance(step, FunctionTransformer):
        remedy = "If it works on each column alone, set its feature_names_out='one-to-one', which needs no new fit."
    return InputError(
        f"The outputs of the pipeline's {type(step).__name__} cannot each be traced to one column. {remedy}"
    )
