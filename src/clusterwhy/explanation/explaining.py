"""``explain``: from a table, with or without labels, to an explanation."""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, Unpack

import msgspec

from ..analysis.audit import audit, read_protected
from ..analysis.cautions import code_notes, copy_notes, skipped_notes
from ..analysis.descriptions import Describer, check_labels, check_usable
from ..analysis.fidelity import Fidelity, confusion
from ..analysis.held_out import HeldOutDescriptions
from ..analysis.names import cluster_names
from ..analysis.profiles import profile_statistics
from ..analysis.rule_list import ValidatedRules, check_budget
from ..analysis.summary import Cluster, Summary
from ..data.column import Kind
from ..data.dataset import Dataset
from ..data.labels import read_given_labels
from ..data.limits import check_shape
from ..data.loading import Loaded, Missing, as_names, load_table, resolve_name
from ..data.patterns import ColumnNames, expand_names, is_pattern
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
from ..support.notes import Note
from ..support.options import option
from ..support.threads import in_threads
from ..support.writing import PathLike
from .context import FitContext
from .job import Job
from .large import DrawnSample
from .result import Explanation

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

log = logging.getLogger("clusterwhy")

# Cells beyond which the steps take long enough to be announced.
_LONG_WORK = 2_000_000


def explain(
    table: Any,
    labels: Any = None,
    *,
    n_clusters: int | range | None = None,
    method: "str | BaseEstimator | None" = None,
    max_comparisons: int | None = None,
    cluster_on: ColumnNames | None = None,
    exclude: ColumnNames = (),
    profile: ColumnNames = (),
    protected: ColumnNames = (),
    kinds: Mapping[str, Kind] | None = None,
    missing: Missing = (),
    names_from: Explanation | PathLike | None = None,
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
    n_clusters : int or range, default=None
        How many clusters to find. By default it is chosen. The best of a range is explained, and all are compared.
    method : str or estimator, default=None
        How to find the clusters: ``"kmeans"`` (the default), ``"exact"``, ``"cream"``, ``"threshold-tree"``,
        ``"imm"``, ``"exkmc"``, ``"exgreedy"``, ``"exshallow"``, ``"classix"``, or an unfitted clusterer.
        ``"beef"``, or a :class:`BEEF`, explains the labels by boxes in place of a rule list.
    max_comparisons : int, default=None
        The rule list's budget, as for :class:`RuleList`, which gives the same list. By default it is chosen.
    cluster_on : str or list of str, default=None
        The columns that form the clusters, by default all that are used. The others still describe them.
    exclude : str or list of str, default=()
        Columns to leave out. Every list of columns takes patterns, such as ``"Mnt*"``.
    profile : str or list of str, default=()
        Columns that are summarised for each cluster, and used for nothing else.
    protected : str or list of str, default=()
        Columns that stay out of clusters and rules. The result shows how the rules treat their groups.
    kinds : dict of str to {"number", "category", "date"}, default=None
        A column's kind, where the cells would suggest another.
    missing : list or dict, default=()
        Codes that mean a missing value, such as ``-200``: a list for every column, or a dict by column.
    names_from : Explanation or path, default=None
        An earlier explanation, or its saved file. The clusters that continue its named ones take their names.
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
    if labels is not None and cluster_on is not None:
        raise InputError(f"The labels are given, so there is nothing to cluster. Drop {option('cluster_on')}.")
    check_budget(max_comparisons)
    earlier = None if names_from is None else earlier_explanation(names_from)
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
    columns = Columns.read(source, given.column if given else None, roles, kinds, missing)
    check_usable(columns.loaded.table, columns.left_out)
    if cluster_on is not None:
        columns = columns.clustering_on(source, cluster_on)
    if given:
        clustering = Clustering(given.labels, given.origin)
    else:
        _announce(columns.loaded.table, "Finding clusters")
        clustering = registry.cluster(method, columns.clustered, n_clusters, seed)
    job = Job(
        table=table,
        options=options,
        drawn=drawn,
        columns=columns,
        clustering=clustering,
        is_given=given is not None,
        is_range=isinstance(n_clusters, range),
        method=method,
        max_comparisons=max_comparisons,
        seed=seed,
    )
    summary, context = run(job)
    result = Explanation(summary, context, (table,) if is_path else ())
    return result if earlier is None else result.named_after(earlier)


def earlier_explanation(names_from: Explanation | PathLike) -> Explanation:
    """The explanation whose names are to be taken over, which is checked before any work."""
    from .reshaping import names_to_take
    from .storage import load

    earlier = load(names_from) if isinstance(names_from, str | os.PathLike) else names_from
    if not isinstance(earlier, Explanation):
        raise InputError(f"{option('names_from')} needs an explanation, or a file that one was saved to.")
    names_to_take(earlier.summary)
    return earlier


def run(job: Job) -> tuple[Summary, FitContext]:
    """Describe the job's clusters and search for their rules."""
    job.check_input()
    columns, clustering, drawn = job.columns, job.clustering, job.drawn
    summary, context = _explain(job)
    if clustering.structure and (stabilities := clustering.structure.stabilities):
        paired = zip_longest(summary.clusters, stabilities)
        clusters = tuple(msgspec.structs.replace(cluster, stability=stability) for cluster, stability in paired)
        summary = msgspec.structs.replace(summary, clusters=clusters)
    if drawn and not drawn.is_whole:
        log.info("Counting on all %s...", plural(drawn.n_rows, "row"))
        summary, context = drawn.recount(summary, context, columns.profile.take(clustering.labels.codes >= 0))
    return summary, context


@dataclass(frozen=True)
class Columns:
    """The input's columns by the part that they play."""

    width: int
    loaded: Loaded
    profile: Table
    protected: Table | None
    set_aside: dict[str, str]
    label_column: str | None
    cluster_on: tuple[str, ...] = ()

    @classmethod
    def read(
        cls,
        source: Source,
        label_column: str | None,
        roles: Mapping[str, ColumnNames],
        kinds: Mapping[str, Kind] | None,
        missing: Missing,
    ) -> "Columns":
        names = {role: expand_names(source, given, spared=label_column) for role, given in roles.items()}
        set_aside = {name: role for role, chosen in names.items() for name in chosen if name != label_column}
        unused = [*set_aside, *filter(None, [label_column])]
        loaded = load_table(source, exclude=unused, kinds=kinds, missing=missing)
        profiled = load_table(source, only=names["profiled"], kinds=kinds, missing=missing, screen=False).table
        guarded = read_protected(source, names["protected"]) if names["protected"] else None
        return cls(len(source.names), loaded, profiled, guarded, set_aside, label_column)

    @property
    def left_out(self) -> dict[str, str]:
        return self.loaded.left_out | self.set_aside

    @property
    def clustered(self) -> Table:
        """The columns that form the clusters."""
        table = self.loaded.table
        return table.select(c for c in table.columns if c.name in self.cluster_on) if self.cluster_on else table

    def clustering_on(self, source: Source, names: ColumnNames) -> "Columns":
        """A pattern passes over the columns that are left out, but one that is named must be of use."""
        names, left_out = as_names(names), self.left_out
        for name in (resolve_name(source, name) for name in names if not is_pattern(source, name)):
            if name in left_out:
                raise InputError(
                    f"{name!r} is left out ({left_out[name]}), so it cannot form clusters. "
                    f"Drop it from {option('cluster_on')}."
                )
        chosen = tuple(name for name in expand_names(source, names) if name not in left_out)
        if not chosen:
            raise InputError(f"{option('cluster_on')} names no column that is used. Name one, or drop the setting.")
        return replace(self, cluster_on=chosen)


def _explain(job: Job) -> tuple[Summary, FitContext]:
    columns, clustering, method = job.columns, job.clustering, job.method
    max_comparisons, seed = job.max_comparisons, job.seed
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
    if job.is_given and clustering.model is None:
        notes += copy_notes(data)
    if columns.cluster_on and len(columns.cluster_on) < len(all_rows.columns):
        notes.append(Note("clustered_on", {"columns": list(columns.cluster_on)}))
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
        is_range=job.is_range and bool(clustering.candidates),
        labels_given=job.is_given,
        max_comparisons=max_comparisons,
    )
    context = FitContext(all_rows, clustering.labels, data, describer, rules, search, clustering.model, seed, job)
    protected = () if columns.protected is None else columns.protected.columns
    return summary, replace(context, profiled=columns.profile.take(rows), protected=protected)


def _clusters(describer: Describer, profile: Dataset) -> tuple[Cluster, ...]:
    labels, names = describer.labels, cluster_names(describer.rules, describer.table)
    sizes, profiles = labels.counts.tolist(), profile_statistics(profile)
    held_out = HeldOutDescriptions(describer)

    def cluster(code: int) -> Cluster:
        label = labels.classes[code]
        if label not in describer.rules:
            return Cluster(label, label, sizes[code], "noise", figures=profiles[code])
        described = Cluster(label, label, sizes[code], names[label], describer.rules[label], figures=profiles[code])
        return msgspec.structs.replace(described, **held_out.assess(label)._asdict())

    return tuple(in_threads(cluster, range(len(sizes))))


def _announce(table: Table, step: str) -> None:
    if len(table) * len(table.columns) > _LONG_WORK:
        log.info("%s in %s...", step, plural(len(table), "row"))
