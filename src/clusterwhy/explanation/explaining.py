"""``explain``: from a table, with or without labels, to an explanation."""

import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

from ..analysis.audit import audit, read_protected
from ..analysis.cautions import code_notes, copy_notes, skipped_notes
from ..analysis.descriptions import Describer, check_labels, check_usable
from ..analysis.fidelity import Fidelity, confusion
from ..analysis.names import cluster_names
from ..analysis.profiles import profile_statistics
from ..analysis.rule_list import ValidatedRules, check_budget
from ..analysis.summary import Cluster, Summary
from ..data.column import Kind
from ..data.dataset import Dataset
from ..data.labels import read_given_labels
from ..data.limits import check_shape
from ..data.loading import Loaded, Missing, as_names, load_table, resolve_name
from ..data.sampling import as_generator
from ..data.source import Source
from ..data.table import Table
from ..io.files import FileOptions, open_table, read_table
from ..io.lazy import scan
from ..methods import registry
from ..methods.result import Clustering
from ..models.wording import plural
from ..support.errors import InputError, check_whole
from ..support.forks import require_polars
from ..support.options import option
from ..support.threads import in_threads
from .context import FitContext
from .large import DrawnSample
from .result import Explanation

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

log = logging.getLogger("clusterwhy")

ColumnNames = str | Iterable[str]

# Cells beyond which the steps take long enough to be announced.
_LONG_WORK = 2_000_000


def explain(
    table: Any,
    labels: Any = None,
    *,
    n_clusters: int | None = None,
    method: "str | BaseEstimator | None" = None,
    max_comparisons: int | None = None,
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
    table : table or path
        A pandas, polars or pyarrow table, a NumPy array, or the path of a CSV, Excel or Parquet file.
        A large file, a folder of Parquet files, and a polars, DuckDB or Spark frame are sampled, and counted in place.
        Identifiers, free text, and constant and empty columns are left out.
    labels : str, array-like of shape (n_rows,) or fitted estimator, default=None
        A column's name, one label for each row, or a fitted clusterer or pipeline. None clusters the table first.
        Negative integers are noise, and rows without a label are skipped.
    n_clusters : int, default=None
        How many clusters to find. By default it is chosen.
    method : str or estimator, default=None
        How to find the clusters: ``"kmeans"`` (the default), ``"exact"``, ``"cream"``, ``"threshold-tree"``,
        ``"imm"``, ``"exkmc"``, ``"exgreedy"``, ``"exshallow"``, ``"classix"``, or an unfitted clusterer.
        ``"beef"``, or a :class:`BEEF`, explains the labels by boxes in place of a rule list.
    max_comparisons : int, default=None
        The rule list's budget, as for :class:`RuleList`, which gives the same list. By default it is chosen.
    exclude : str or list of str, default=()
        Columns to leave out.
    profile : str or list of str, default=()
        Columns that are summarised for each cluster, and used for nothing else.
    protected : str or list of str, default=()
        Columns that stay out of clusters and rules. The result shows how the rules treat their groups.
    kinds : dict of str to {"number", "category", "date"}, default=None
        A column's kind, where the cells would suggest another.
    missing : list or dict, default=()
        Codes that mean a missing value, such as ``-200``: a list for every column, or a dict by column.
    random_state : int or None, default=0
        The same input and seed give the same result, on any number of threads.
    **options : dict
        ``sheet``, ``separator``, ``encoding``, ``header``, ``decimal`` and ``date_order``: see :func:`read_table`.

    Returns
    -------
    Explanation

    Examples
    --------
    >>> import clusterwhy as cw
    >>> table = {"age": [21, 25, 28, 24, 61, 67, 70, 64, 66] * 5, "segment": list("aaaabbbbb") * 5}
    >>> explanation = cw.explain(table, "segment")
    >>> explanation.descriptions["a"]
    if age <= 40 then a
    >>> explanation.predict({"age": 58}).tolist()
    ['b']
    """
    require_polars()
    entry, _ = registry.resolve(method)
    if labels is not None and (n_clusters is not None or (method is not None and entry.clusters)):
        raise InputError("The labels are given, so there is nothing to cluster. Drop the method and cluster count.")
    check_budget(max_comparisons)
    if isinstance(random_state, int):
        check_whole(option("random_state"), random_state, 0)
    seed = random_state if isinstance(random_state, int) else int(as_generator(random_state).integers(2**31))
    drawn = DrawnSample.of(lazy, labels, seed) if (lazy := scan(table, **options)) else None
    source, labels = (drawn.source, drawn.labels) if drawn else (open_table(table, **options), labels)
    check_shape(source.n_rows, len(source.names))
    is_model, is_path = hasattr(labels, "predict"), isinstance(table, str | os.PathLike)
    as_held = read_table(source, kinds=kinds, missing=missing) if is_model and (is_path or drawn) else table
    given = None if labels is None else read_given_labels(labels, source, as_held, missing)
    roles = {"excluded": exclude, "profiled": profile, "protected": protected}
    columns = _Columns.read(source, given.column if given else None, roles, kinds, missing)
    check_usable(columns.loaded.table, columns.left_out)
    if given:
        clustering = Clustering(given.labels, given.origin)
    else:
        _announce(columns.loaded.table, "Finding clusters")
        clustering = registry.cluster(method, columns.loaded.table, n_clusters, seed)
    summary, context = _explain(columns, clustering, method, max_comparisons, seed)
    if drawn and not drawn.is_whole:
        log.info("Counting on all %s...", plural(drawn.n_rows, "row"))
        summary, context = drawn.recount(summary, context, columns.profile.take(clustering.labels.codes >= 0))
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
        roles: Mapping[str, ColumnNames],
        kinds: Mapping[str, Kind] | None,
        missing: Missing,
    ) -> "_Columns":
        names = {role: [resolve_name(source, name) for name in as_names(given)] for role, given in roles.items()}
        set_aside = {name: role for role, chosen in names.items() for name in chosen if name != label_column}
        unused = [*set_aside, *filter(None, [label_column])]
        loaded = load_table(source, exclude=unused, kinds=kinds, missing=missing)
        profiled = load_table(source, only=names["profiled"], kinds=kinds, missing=missing, screen=False).table
        guarded = read_protected(source, names["protected"]) if names["protected"] else None
        return cls(len(source.names), loaded, profiled, guarded, set_aside, label_column)

    @property
    def left_out(self) -> dict[str, str]:
        return self.loaded.left_out | self.set_aside


def _explain(
    columns: _Columns, clustering: Clustering, method: Any, max_comparisons: int | None, seed: int
) -> tuple[Summary, FitContext]:
    all_rows, is_labelled = columns.loaded.table, clustering.labels.codes >= 0
    rows = slice(None) if is_labelled.all() else is_labelled
    data = Dataset(all_rows, clustering.labels).take(rows)
    check_labels(data.labels)
    clustering = registry.explain_labels(method, data, clustering, seed)
    if clustering.rules is not None and max_comparisons is not None:
        raise InputError(f"This method brings its own rules, so leave {option('max_comparisons')} out.")
    _announce(data.table, "Describing the clusters")
    describer = Describer(data, as_generator(seed))
    if clustering.rules is None:
        _announce(data.table, "Searching for rules")
        search = ValidatedRules(data, max_comparisons, seed)
        rules, fidelity = search.rules, search.fidelity
    else:
        search, rules = None, clustering.rules.counted(data.table, data.labels)
        fidelity = Fidelity.of(confusion(rules, data), "fitted rows")
    notes = [*columns.loaded.notes, *skipped_notes(len(all_rows) - len(data)), *code_notes(data.table)]
    if clustering.model is None:
        notes += copy_notes(data)
    summary = Summary(
        n_rows=len(all_rows),
        n_columns=columns.width,
        columns={column.name: column.kind for column in all_rows.columns},
        left_out=columns.left_out,
        origin=clustering.origin,
        clusters=_clusters(describer, Dataset(columns.profile.take(rows), data.labels)),
        rules=rules,
        fidelity=fidelity,
        label_column=columns.label_column,
        remarks=(*notes, *clustering.notes),
        structure=clustering.structure,
        audit=None if columns.protected is None else audit(rules, data.table, columns.protected.take(rows)),
        boxes=clustering.solutions[0] if clustering.solutions else (),
        ties=clustering.solutions[1:],
    )
    return summary, FitContext(all_rows, clustering.labels, data, describer, rules, search, clustering.model, seed)


def _clusters(describer: Describer, profile: Dataset) -> tuple[Cluster, ...]:
    labels, names = describer.labels, cluster_names(describer.rules, describer.table)
    sizes, profiles = labels.counts.tolist(), profile_statistics(profile)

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
