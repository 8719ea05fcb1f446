"""``explain``: from a table, with or without labels, to an explanation."""

import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from ..analysis.audit import audit, read_protected
from ..analysis.cautions import code_notes, copy_notes
from ..analysis.descriptions import Describer, check_labels, check_usable
from ..analysis.fidelity import Fidelity, confusion
from ..analysis.names import cluster_names
from ..analysis.profiles import figures
from ..analysis.summary import Cluster, Summary
from ..analysis.validation import ValidatedRules
from ..data.column import Kind
from ..data.labels import read_given_labels
from ..data.limits import check_shape
from ..data.loading import Loaded, Missing, as_names, load_table, resolve_name
from ..data.sampling import as_generator
from ..data.source import Source
from ..data.table import Table
from ..io.files import FileOptions, open_table, read_table
from ..io.lazy import scan
from ..methods.registry import Found, find_labels, fit_boxes, is_beef
from ..models.wording import plural
from ..support.errors import InputError
from ..support.threads import in_threads
from .context import FitContext
from .large import DrawnSample
from .result import Explanation

log = logging.getLogger("clusterwhy")

ColumnNames = str | Iterable[str]

# Cells beyond which the steps take long enough to be announced.
_LONG_WORK = 2_000_000


def explain(
    table: Any,
    labels: Any = None,
    *,
    n_clusters: int | None = None,
    method: Any = None,
    exclude: ColumnNames = (),
    profile: ColumnNames = (),
    protected: ColumnNames = (),
    kinds: Mapping[str, Kind] | None = None,
    missing: Missing = (),
    random_state: int | None = 0,
    **options: Unpack[FileOptions],
) -> Explanation:
    """Say what each cluster of a table is, as short rules, and how far to trust them.

    Parameters
    ----------
    table
        A pandas, polars or pyarrow table, a NumPy array, or the path of a CSV, Excel or Parquet file.
        A large file, a folder of Parquet files, and a polars, DuckDB or Spark frame are sampled, and counted in place.
        Identifiers, free text, and constant and empty columns are left out.
    labels
        A column's name, one label for each row, or a fitted clusterer or pipeline. None clusters the table first.
        Negative integers are noise, and rows without a label are skipped.
    n_clusters
        How many clusters to find. By default it is chosen.
    method
        How to find the clusters: ``"kmeans"`` (the default), ``"exact"``, ``"cream"``, ``"threshold-tree"``,
        ``"imm"``, ``"exkmc"``, ``"exgreedy"``, ``"exshallow"``, ``"classix"``, or an unfitted clusterer.
        ``"beef"``, or a :class:`BEEF`, explains the labels by boxes in place of a rule list.
    exclude
        Columns to leave out.
    profile
        Columns that are summarised for each cluster, and used for nothing else.
    protected
        Columns that stay out of clusters and rules. The result shows how the rules treat their groups.
    kinds
        Column name to ``"number"``, ``"category"`` or ``"date"``, where the cells would suggest another.
    missing
        Codes that mean a gap, such as ``-200``: a list for every column, or a dict by column.
    **options
        ``sheet``, ``separator``, ``encoding``, ``header``, ``decimal`` and ``date_order``: see :func:`read_table`.
    """
    if labels is not None and (n_clusters is not None or not (method is None or is_beef(method))):
        raise InputError("The labels are given, so there is nothing to cluster. Drop the method and cluster count.")
    rng = as_generator(random_state)
    seed = random_state if isinstance(random_state, int) else int(rng.integers(2**31))
    drawn = DrawnSample.of(lazy, labels, seed) if (lazy := scan(table, **options)) else None
    source, labels = (drawn.source, drawn.labels) if drawn else (open_table(table, **options), labels)
    check_shape(source.n_rows, len(source.names))
    is_model, is_path = hasattr(labels, "predict"), isinstance(table, str | os.PathLike)
    data = read_table(source, kinds=kinds, missing=missing) if is_model and (is_path or drawn) else table
    given = None if labels is None else read_given_labels(labels, source, data)
    columns = _Columns.read(source, given.column if given else None, exclude, profile, protected, kinds, missing)
    if given:
        found = Found(given.labels, given.origin)
    else:
        check_usable(columns.loaded.table, columns.left_out)
        _announce(columns.loaded.table, "Finding clusters")
        found = find_labels(columns.loaded.table, None if is_beef(method) else method, n_clusters, seed)
    summary, context = _explain(columns, found, method if is_beef(method) else None, seed, rng)
    if drawn and not drawn.is_whole:
        log.info("Counting on all %s...", plural(drawn.n_rows, "row"))
        summary = drawn.recounted(summary, context)
    return Explanation(summary, context, (table,) if is_path else ())


@dataclass(frozen=True)
class _Columns:
    """The input's columns by the part that they play."""

    width: int
    loaded: Loaded
    profile: Table
    protected: Table | None
    set_aside: dict[str, str]
    label_column: str | None

    @classmethod
    def read(
        cls,
        source: Source,
        label_column: str | None,
        exclude: ColumnNames,
        profile: ColumnNames,
        protected: ColumnNames,
        kinds: Mapping[str, Kind] | None,
        missing: Missing,
    ) -> "_Columns":
        roles = {"excluded": exclude, "profiled": profile, "protected": protected}
        names = {role: [resolve_name(source, name) for name in as_names(given)] for role, given in roles.items()}
        set_aside = {name: role for role, chosen in names.items() for name in chosen if name != label_column}
        unused = [*set_aside, *filter(None, [label_column])]
        loaded = load_table(source, exclude=unused, kinds=kinds, missing=missing)
        others = [name for name in source.names if name not in names["profiled"]]
        profiled = load_table(source, exclude=others, kinds=kinds, missing=missing, screen=False).table
        guarded = read_protected(source, names["protected"]) if names["protected"] else None
        return cls(len(source.names), loaded, profiled, guarded, set_aside, label_column)

    @property
    def left_out(self) -> dict[str, str]:
        return self.loaded.left_out | self.set_aside


def _explain(
    columns: _Columns, found: Found, beef: Any, seed: int, rng: np.random.Generator
) -> tuple[Summary, FitContext]:
    all_rows, is_labelled = columns.loaded.table, found.labels.codes >= 0
    rows = slice(None) if is_labelled.all() else is_labelled
    table, labels = all_rows.take(rows), found.labels.take(rows)
    check_labels(labels)
    check_usable(table, columns.left_out)
    _announce(table, "Describing the clusters")
    describer = Describer(table, labels, rng)
    clusters = _clusters(describer, columns.profile.take(rows))
    _announce(table, "Searching for rules")
    if beef is not None:
        found = fit_boxes(beef, table, found, seed)
    if found.rules is None:
        search = ValidatedRules(table, labels, rng)
        rules, fidelity = search.rules, search.fidelity
    else:
        search, rules = None, found.rules.counted(table, labels)
        fidelity = Fidelity.of(confusion(rules, table, labels), "fitted rows")
    unlabelled = len(all_rows) - len(table)
    notes = (
        *map(str, columns.loaded.notes),
        *[f"Skipped, having no label: {plural(unlabelled, 'row')}."] * bool(unlabelled),
        *map(str, code_notes(table)),
        *[*map(str, copy_notes(table, labels))] * (found.model is None),
        *found.notes,
    )
    summary = Summary(
        n_rows=len(all_rows),
        n_columns=columns.width,
        columns={column.name: column.kind for column in table.columns},
        left_out=columns.left_out,
        origin=found.origin,
        clusters=clusters,
        rules=rules,
        fidelity=fidelity,
        label_column=columns.label_column,
        notes=notes,
        structure=found.structure,
        audit=None if columns.protected is None else audit(rules, table, columns.protected.take(rows)),
        boxes=found.boxes,
        ties=found.ties,
    )
    return summary, FitContext(all_rows, found.labels, describer, rules, search, found.model, seed)


def _clusters(describer: Describer, profile: Table) -> tuple[Cluster, ...]:
    labels, names = describer.labels, cluster_names(describer.rules, describer.table)
    sizes, profiles = labels.counts.tolist(), figures(profile, labels)

    def cluster(code: int) -> Cluster:
        label = labels.classes[code]
        if label not in describer.rules:
            return Cluster(label, label, sizes[code], "noise", figures=profiles[code])
        variations = (describer.better(label), describer.stand_ins(label))
        return Cluster(label, label, sizes[code], names[label], describer.rules[label], *variations, profiles[code])

    return tuple(in_threads(cluster, range(len(sizes))))


def _announce(table: Table, step: str) -> None:
    if len(table) * len(table.columns) > _LONG_WORK:
        log.info("%s in %s...", step, plural(len(table), "row"))
