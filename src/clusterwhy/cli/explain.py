"""``clusterwhy explain``."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from ..methods.registry import DEFAULT, METHODS
from ..report.formats import report_format
from ..support.writing import check_outputs
from .beef_options import BeefOptions
from .cluster_options import ClusterOptions
from .options import COLUMNS, OUTPUT, ColumnOptions, Json, ReadingOptions, Seed, pairs, print_json
from .portrait_options import PortraitOptions
from .reshape_options import ReshapeOptions, cluster_counts
from .scorecard_options import ScorecardOptions


def explain(
    file: Path,
    /,
    *,
    labels: str | None = None,
    clusters: str | None = None,
    method: Annotated[str | None, Parameter(help=f"One of {', '.join(METHODS)}. The default is {DEFAULT}.")] = None,
    max_comparisons: int | None = None,
    form: Literal["box", "checklist"] | None = None,
    positive: Annotated[bool | None, Parameter(negative="--no-positive")] = None,
    cluster_on: Annotated[tuple[str, ...], Parameter(group=COLUMNS)] = (),
    weights: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    profile: Annotated[tuple[str, ...], Parameter(group=COLUMNS)] = (),
    rename: Annotated[tuple[str, ...], Parameter(group=OUTPUT, allow_leading_hyphen=True)] = (),
    output: Annotated[tuple[Path, ...], Parameter(name=["--output", "-o"], group=OUTPUT)] = (),
    save: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    labelled: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    as_json: Annotated[Json, Parameter(group=OUTPUT)] = False,
    seed: Seed = 0,
    clustering: ClusterOptions = ClusterOptions(),
    columns: ColumnOptions = ColumnOptions(),
    portraits: PortraitOptions = PortraitOptions(),
    scoring: ScorecardOptions = ScorecardOptions(),
    reshaping: ReshapeOptions = ReshapeOptions(),
    beef: BeefOptions = BeefOptions(),
    reading: ReadingOptions = ReadingOptions(),
) -> None:
    """Say what each cluster is, as short rules, and how far to trust them.

    Example: clusterwhy explain customers.csv --labels segment -o report.html --save rules.json

    Parameters
    ----------
    file
        A CSV, Excel, Parquet, JSON, SPSS, Stata, SAS or .h5ad file, or a folder of Parquet files.
    labels
        The column that holds each row's cluster. Without it, the rows are clustered first.
    clusters
        How many clusters to find, or a range to compare, such as 3-7. By default it is chosen.
    max_comparisons
        The most bounds and listed categories in the whole rule list. By default it is chosen.
    form
        How to describe each cluster: by conditions that must all hold, or by "at least 5 of these 7".
        By default it is a box, or a checklist if a column is of the kind text.
    positive
        Describe each cluster only by what its rows have: lower bounds, and "is" a category. It is the default for
        the counts of an .h5ad file.
    cluster_on
        A column, or a pattern such as 'Mnt*', to form the clusters. The other columns still describe them.
    weights
        The column that holds each row's weight, as in a survey. Clusters, rules and shares are then weighted.
    profile
        A column to summarise for each cluster, such as churn or revenue. It takes no part in clusters or rules.
    rename
        LABEL=NAME, your own name for a cluster. Can be repeated.
    output
        Write the report, as its name ends: .html, .xlsx or .md. Can be repeated.
    save
        Write the rules and findings as JSON, for apply, why, check and export.
    labelled
        Write the table with each row's own cluster as one more column: CSV, Excel or Parquet, as the name ends.
    """
    check_outputs([*output, save, labelled, *beef.paths], *filter(None, [file, reshaping.rules]))
    check_outputs([*output, labelled, *beef.paths], *filter(None, [reshaping.names_from]))
    counts, typed = cluster_counts(clusters), reshaping.read_rules()
    for path in output:
        report_format(path)
    portraits.check()
    beef.check(method, output, save, as_json)
    names, options = pairs("--rename", rename, "0=Savers"), columns.keywords | reading.keywords
    chosen: Any = clustering.method(method, counts)
    if beef.given:
        chosen = None if beef.stops_early else beef.estimator(seed)
        counts = beef.n_clusters if counts is None and labels is None else counts
    from ..explanation import explaining
    from ..io.write_rows import output_format

    if labelled:
        output_format(labelled)
    earlier = reshaping.read_earlier()
    result = explaining.explain(
        file,
        labels,
        n_clusters=counts,
        method=chosen,
        max_comparisons=max_comparisons,
        form=form,
        positive=positive,
        cluster_on=cluster_on or None,
        weights=weights,
        profile=profile,
        titles=portraits.titles,
        random_state=seed,
        **options,
    )
    result = reshaping.reshape(result)
    if earlier:
        result = result.named_after(earlier)
    if names:
        result = result.rename(names)
    if typed is not None:
        result = result.with_rules(typed)
    if beef.stops_early:
        beef.preview(result)
        return
    result = scoring.fit(result)
    printed = portraits.facts(result) if as_json else portraits.text(result)  # It can fail, so before any writing.
    printed = scoring.add_to(printed, result)
    beef.write(result)
    if labelled:
        result.labelled(labelled)
    for path in output:
        result.report(path)
    if save:
        result.save(save)
    if as_json:
        print_json(printed)
    else:
        print(printed)
