"""Of a text's thousands of words, those that an explanation goes on to speak of, and what it calls them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ..analysis.summary import Cluster
from ..data.column import Column
from ..data.dataset import Dataset
from ..data.loading import position_of
from ..data.reading import as_text
from ..models.conditions import columns_of
from ..models.rule import Rule
from ..search.words import shared_words, with_only, word_columns
from .context import FitContext

# Words in profiles and names, besides those that rules test: a few for each cluster, up to what a table can show.
_WORDS_A_CLUSTER, _MOST_WORDS = 5, 200


def telling_words(data: Dataset, rules: Iterable[Rule], clusters: Iterable[Cluster]) -> list[Column]:
    """The words that any of the rules or descriptions test, and each cluster's most telling."""
    if not word_columns(data.table):
        return []
    shown = list(rules)
    for cluster in clusters:
        shown += [*filter(None, [cluster.description]), *cluster.better, *(swap.rule for swap in cluster.stand_ins)]
    most = min(_WORDS_A_CLUSTER * len(data.labels.classes), _MOST_WORDS)
    return [*_tested(shown), *shared_words(data.table, data.labels.codes, most)]


def with_tested_words(context: FitContext, rules: Iterable[Rule]) -> FitContext:
    """The context, with any further words that typed rules test."""
    whole = context.job.columns.loaded.table
    if not word_columns(whole):
        return context
    all_rows = with_only(whole, [*word_columns(context.all_rows), *_tested(rules)])
    data = replace(context.data, table=all_rows.take(context.all_labels.codes >= 0))
    return replace(context, all_rows=all_rows, data=data)


def with_all_words(context: FitContext) -> Dataset:
    """The labelled rows, with every word of their texts."""
    whole = context.job.columns.loaded.table
    if not word_columns(whole):
        return context.data
    is_labelled = context.all_labels.codes >= 0
    return replace(context.data, table=whole if is_labelled.all() else whole.take(is_labelled))


def term_titles(terms: Mapping[Column, str], context: FitContext) -> dict[str, str]:
    """A word is called by itself in quotes, and by its column too if there are several texts. A choice always is."""
    has_one_text, titles = len({column.source for column in word_columns(context.table)}) == 1, context.job.titles
    found = {}
    for column, spelling in terms.items():
        place = "" if column.is_word and has_one_text else f" in {titles.get(column.input_name, column.source)}"
        found[column.name] = f'"{spelling}"{place}'
    return found


def texts_at(context: FitContext, rows: Sequence[int]) -> dict[str, dict[int, str]]:
    """For each column of text, its cells in some rows, which are counted from 1. They are for the terminal alone."""
    names = dict.fromkeys(column.input_name for column in word_columns(context.job.columns.loaded.table))
    if not names:
        return {}
    source, positions = context.job.source(), [row - 1 for row in rows]
    texts = (as_text(source.cells(position_of(source, name))).gather(positions).fill_null("") for name in names)
    return {name: dict(zip(rows, cells, strict=True)) for name, cells in zip(names, texts, strict=True)}


def _tested(rules: Iterable[Rule]) -> tuple[Column, ...]:
    return columns_of(condition for rule in rules for condition in rule.conditions)
