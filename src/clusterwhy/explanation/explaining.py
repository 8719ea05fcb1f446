"""``explain``: from a table, with or without labels, to an explanation."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack, cast

from numpy.typing import ArrayLike

from ..analysis.descriptions import Form, Style, check_usable, choose_form
from ..analysis.rule_list import check_budget
from ..data.column import Kinds
from ..data.labels import can_predict, read_given_labels
from ..data.limits import check_shape
from ..data.loading import Missing
from ..data.matrix_table import is_positive
from ..data.patterns import ColumnNames
from ..data.sampling import as_generator
from ..data.vectors import are_vectors
from ..data.weights import check_is_column, read_weights
from ..io.files import FileOptions, open_table, type_columns
from ..io.lazy import scan
from ..methods import registry
from ..methods.result import Clustering
from ..support.errors import InputError, check_whole
from ..support.forks import require_polars
from ..support.options import option
from ..support.progress import stage
from ..support.writing import PathLike
from .job import Job
from .large import DrawnSample
from .matrices import find_clusters
from .naming import read_titles
from .reshaping import names_to_take
from .result import Explanation
from .roles import Columns
from .running import run
from .storage import Saved, load

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


@stage("Explaining the table")
def explain(
    table: Any,
    labels: Any = None,
    *,
    n_clusters: int | range | None = None,
    method: "str | BaseEstimator | None" = None,
    max_comparisons: int | None = None,
    form: Form | None = None,
    positive: bool | None = None,
    cluster_on: ColumnNames | ArrayLike | None = None,
    weights: Any = None,
    exclude: ColumnNames = (),
    profile: ColumnNames = (),
    protected: ColumnNames = (),
    kinds: Kinds | None = None,
    missing: Missing = (),
    titles: Mapping[str, str] | None = None,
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
        Of a SciPy sparse matrix, an AnnData or an ``.h5ad`` file, each cluster's likeliest columns are searched.
        Identifiers, and constant and empty columns are left out. So is free text, unless ``kinds`` names it.
    labels : str, array-like of shape (n_rows,) or fitted estimator, default=None
        A column's name, one label for each row, or a fitted clusterer or pipeline. None clusters the table first.
        Negative integers are noise, and rows without a label are skipped.
    n_clusters : int or range, default=None
        How many clusters to find. By default it is chosen. The best of a range is explained, and all are compared.
    method : str or estimator, default=None
        How to find the clusters: ``"auto"`` (the default), ``"kmeans"``, ``"mixture"``, ``"density"``, ``"exact"``,
        ``"cream"``, ``"threshold-tree"``, ``"imm"``, ``"exkmc"``, ``"exgreedy"``, ``"exshallow"``, ``"classix"``,
        or an unfitted clusterer.
        ``"beef"``, or a :class:`BEEF`, explains the labels by boxes in place of a rule list.
    max_comparisons : int, default=None
        The rule list's budget, as for :class:`RuleList`, which gives the same list. By default it is chosen.
    form : {"box", "checklist"}, default=None
        The form of each cluster's description: a box of three columns, or "at least m of" up to eight comparisons.
        By default it is a box, unless ``kinds`` names a ``"text"``.
    positive : bool, default=None
        Whether descriptions and names say only what the rows have: lower bounds, and "is" a category.
        By default it is so for a sparse matrix or an AnnData that has no negative value.
    cluster_on : str, list of str or array of shape (n_rows, n_dimensions), default=None
        The columns that form the clusters, by default all but a survey's bookkeeping and weights.
        The others still describe them. Vectors, as this array or in a column of lists, form clusters and never
        describe them. A text forms clusters if it is named here, or if there is nothing else.
    weights : str or array-like of shape (n_rows,), default=None
        A column's name, or a weight of zero or more for each row. Clusters, rules and every share are then weighted.
    exclude : str or list of str, default=()
        Columns to leave out. Every list of columns takes patterns, such as ``"Mnt*"``.
    profile : str or list of str, default=()
        Columns that are summarised for each cluster, and used for nothing else.
    protected : str or list of str, default=()
        Columns that stay out of clusters and rules. The result shows how the rules treat their groups.
    kinds : dict of str to {"number", "category", "ordered", "date", "choices", "text"} or list, default=None
        The kind of a column or a pattern, where the cells would suggest another. A list is a scale, from low to high.
    missing : list or dict, default=()
        Codes that mean a missing value, such as ``-200``: a list for every column, or a dict by column.
    titles : dict of str to str, default=None
        Readable titles for columns, in names and sentences. By default a Stata, SPSS or SAS file's variable labels.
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
    if weights is not None and not entry.clusters:
        raise InputError(f"BEEF's boxes count every row alike. Drop {option('weights')}, or the method.")
    check_budget(max_comparisons)
    style = Style(choose_form(form, kinds))
    earlier = None if names_from is None else earlier_explanation(names_from)
    if isinstance(random_state, int):
        check_whole("random_state", random_state, 0)
    seed = random_state if isinstance(random_state, int) else int(as_generator(random_state).integers(2**31))
    drawn = DrawnSample.of(lazy, labels, seed) if (lazy := scan(table, **options)) else None
    source, labels = (drawn.source, drawn.labels) if drawn else (open_table(table, **options), labels)
    if source.matrix is None:
        check_shape(source.n_rows, len(source.names))
    style = replace(style, positive=is_positive(source, positive))
    column_titles = read_titles(source, titles)
    is_path = isinstance(table, str | os.PathLike)
    as_held = type_columns(source, kinds, missing)[0] if can_predict(labels) and (is_path or drawn) else table
    given = None if labels is None else read_given_labels(labels, source, as_held, missing)
    roles = {"excluded": exclude, "profiled": profile, "protected": protected}
    if weights is not None and drawn:
        check_is_column(weights)
    row_weights = None if weights is None else read_weights(weights, source)
    if row_weights and row_weights.column:
        roles["the weights"] = [row_weights.column.name]
    columns = Columns.read(source, given.column if given else None, roles, kinds, missing, style.positive)
    if source.matrix is None:
        check_usable(columns.loaded.table, columns.left_out)
    if are_vectors(cluster_on):
        if drawn:
            raise InputError("A large or lazy table is sampled, so it needs its vectors in a column, not an array.")
        columns = columns.clustering_on_vectors(source, cluster_on)
    elif cluster_on is not None:
        columns = columns.clustering_on(source, cast(ColumnNames, cluster_on))
    elif not given:
        columns = columns.clustering_on_answers(source)
    if given:
        clustering = Clustering(given.labels, given.origin)
    else:
        clustering = find_clusters(method, columns, row_weights and row_weights.values, n_clusters, seed)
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
        style=style,
        seed=seed,
        weights=row_weights,
        titles=column_titles,
    )
    summary, context = run(job)
    result = Explanation(summary, context, (table,) if is_path else ())
    return result if earlier is None else result.named_after(earlier)


def earlier_explanation(names_from: Saved | PathLike) -> Explanation:
    """The explanation whose names are to be taken over, which is checked before any work."""
    earlier = load(names_from) if isinstance(names_from, str | os.PathLike) else names_from
    if not isinstance(earlier, Explanation):
        raise InputError(f"{option('names_from')} needs an explanation, or a file that one was saved to.")
    names_to_take(earlier.summary)
    return earlier
