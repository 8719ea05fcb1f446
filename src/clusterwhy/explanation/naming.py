"""Giving a summary's clusters their names and sentences, and its columns their titles."""

from collections import Counter
from collections.abc import Collection, Mapping
from itertools import chain

import numpy as np
from msgspec.structs import replace

from ..analysis.column_figures import measure_columns
from ..analysis.descriptions import passes_blank_text
from ..analysis.keywords import find_keywords
from ..analysis.names import Namer
from ..analysis.summary import POOR_FIT, Cluster, Summary
from ..data.column import FEWEST_ROWS
from ..data.dataset import Dataset
from ..data.loading import resolve_name
from ..data.source import Source
from ..data.table import Table, missing_mask
from ..models.conditions import Interval, Membership, all_hold
from ..models.rule import Rule
from ..report.names import cluster_names
from ..search.words import with_only
from ..support.errors import InputError
from ..support.options import option
from .context import FitContext
from .texts import term_titles, with_all_words

_MOST_CELLS, _FEWEST_SAMPLED = 2_000_000, 2000  # Beyond so many cells, names come from a sample of the rows.
_BORNE_OUT = 0.6  # A held-out F1 that a description of chance seldom has.
# The share of a description's rows that may have a value missing without a summary saying so, and for under five rows.
_FEW_MISSING, _FEW_MISSING_OF_FEW = 0.02, 0.1


def read_titles(source: Source, titles: Mapping[str, str] | None) -> dict[str, str]:
    """The user's titles, and else the file's variable labels, but for any that several columns share."""
    if not isinstance(titles, Mapping | None) or not all(
        isinstance(t, str) and t.strip() for t in (titles or {}).values()
    ):
        raise InputError(f"{option('titles')} needs a title for each column that it names: text that is not empty.")
    uses = Counter(source.variable_labels.values())
    own = {name: label for name, label in source.variable_labels.items() if uses[label] == 1}
    return own | {resolve_name(source, name): title.strip() for name, title in (titles or {}).items()}


def with_names(summary: Summary, context: FitContext) -> Summary:
    data = with_all_words(context)
    keywords = find_keywords(data)
    columns = with_only(data.table, chain(*keywords)).columns
    size = max(_FEWEST_SAMPLED, _MOST_CELLS // max(len(columns), 1))
    sample = data if len(data) <= size else data.sample(size, np.random.default_rng(context.seed))
    if sample is context.data:
        figures = context.figures
    else:
        figures = measure_columns(Dataset(sample.table.select(columns), sample.target, sample.weights), may_leave=True)
    is_cluster = np.array([not cluster.is_noise for cluster in summary.clusters])
    namer = Namer(figures, sample.labels.counts, is_cluster, positive=context.job.style.positive)
    portraits = {
        cluster.label: namer.portrait(
            code, cluster.description if _is_trusted(cluster, summary) else None, term_titles(keywords[code], context)
        )
        for code, cluster in enumerate(summary.clusters)
        if not cluster.is_noise
    }
    spoken_of = {column.name for column in context.columns}
    titles = {name: title for name, title in context.job.titles.items() if name in spoken_of}
    titles |= term_titles({c: c.term for c in context.table.columns if c.term is not None}, context)
    rest = [c.label for c in summary.clusters if c.description and passes_blank_text(c.description)]
    names = cluster_names({label: portrait.name_parts for label, portrait in portraits.items()}, titles, rest)
    incomplete = {found.column.name for found in figures if found.n_known.sum() < len(sample)}

    def named(cluster: Cluster) -> Cluster:
        if cluster.description is None:
            return cluster
        rarely_missing = _rarely_missing(cluster.description, sample, incomplete)
        portrait = portraits[cluster.label]
        if not cluster.description.conditions:  # What fitted it by luck would come next.
            portrait = portrait._replace(facts=tuple(fact for fact in portrait.facts if fact in portrait.name_parts))
        return replace(cluster, name=names[cluster.label], rarely_missing=rarely_missing, **portrait._asdict())

    described = {name for cluster in summary.clusters if cluster.description for name in cluster.description.columns}
    return replace(
        summary,
        clusters=tuple(map(named, summary.clusters)),
        titles=titles,
        counts=_counts(context.table, described),
        has_estimated_facts=context.is_sample or sample is not data,
    )


def _is_trusted(cluster: Cluster, summary: Summary) -> bool:
    """Whether its description is more than luck. Of too few rows to hold any out, a good fit must do."""
    if cluster.quality:
        share = summary.share(cluster)
        f1_of_all_rows = 2 * share / (1 + share)
        return cluster.quality.f1 >= max(_BORNE_OUT, (1 + f1_of_all_rows) / 2)
    return cluster.description is not None and cluster.description.f1 >= POOR_FIT


def _rarely_missing(rule: Rule, data: Dataset, incomplete: Collection[str]) -> tuple[str, ...]:
    """The columns in which the rule lets a missing value pass, and few of its rows have one."""
    columns = [test.column for test in rule.conditions if isinstance(test, Interval | Membership) and test.missing]
    if not any(column.name in incomplete for column in columns):
        return tuple(column.name for column in columns)
    inside, rare = all_hold(rule.conditions, data.table), []
    weights = data.row_weights[inside]
    for column in columns:
        is_missing = missing_mask(data.table[column][inside])
        most = _FEW_MISSING_OF_FEW if is_missing.sum() < FEWEST_ROWS else _FEW_MISSING
        if weights[is_missing].sum() <= most * weights.sum():
            rare.append(column.name)
    return tuple(rare)


def _counts(table: Table, names: Collection[str]) -> tuple[str, ...]:
    whole = (c for c in table.columns if c.name in names and c.kind == "number" and c.whole and not c.clock)
    return tuple(column.name for column in whole if column.term is None and not (table[column] < 0).any())
