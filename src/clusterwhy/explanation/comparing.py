"""One cluster against another, and a cluster's typical rows."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from ..analysis.contrast import Contrast, contrast
from ..analysis.summary import Summary
from ..analysis.typicality import typical_texts
from ..search.words import word_columns
from ..support.arrays import Indices
from ..support.errors import InputError, check_whole
from ..support.progress import stage
from .context import FitContext


@stage("Contrasting the clusters")
def contrast_of(summary: Summary, context: FitContext, a: Any, b: Any) -> Contrast:
    own = summary.clusters.index(summary.find(a))
    other = context.nearest[own] if b is None else summary.clusters.index(summary.find(b))
    if other is None:
        raise InputError(f"No other cluster is nearest to {summary.clusters[own].called}. Name the second one.")
    if other == own:
        raise InputError("A contrast needs two different clusters. Name another, or only one.")
    labels = (summary.clusters[own].label, summary.clusters[other].label)
    found = contrast(context.data, (own, other), labels, context.seed)
    titles = {effect.name: summary.titles[effect.name] for effect in found.columns if effect.name in summary.titles}
    return replace(found, is_sampled=context.is_sample, titles=titles)


@stage("Finding typical rows")
def examples_of(summary: Summary, context: FitContext, label: Any, count: int) -> Indices:
    check_whole("The number of examples", count, 1)
    code = summary.clusters.index(summary.find(label))
    if context.is_sample:
        raise InputError("Only a sample of this large table is held, without positions. Explain a part of it instead.")
    members = np.flatnonzero(context.all_labels.codes == code)
    whole = context.job.columns.loaded.table
    if len(word_columns(whole)) == len(whole.columns):
        weights = context.data.row_weights[context.labels.codes == code]
        return members[typical_texts(context.text_vectors[members], weights)[:count]]
    return members[context.typicality.most_typical(context.all_rows.take(members), code, count)]
