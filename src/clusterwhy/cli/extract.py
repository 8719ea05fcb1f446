"""``clusterwhy extract``."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from ..report.formats import report_format, write_report
from ..support.writing import check_outputs
from .options import COLUMNS, OUTPUT, ColumnOptions, Json, OutputPath, ReadingOptions, Seed, print_json


def extract(
    file: Path,
    /,
    *,
    predictions: str,
    method: str = "auto",
    max_comparisons: int | None = None,
    outcome: Literal["label", "constant", "linear"] | None = None,
    truth: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    compare: Annotated[bool, Parameter(group=OUTPUT)] = False,
    output: Annotated[OutputPath, Parameter(group=OUTPUT)] = None,
    save: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    as_json: Annotated[Json, Parameter(group=OUTPUT)] = False,
    seed: Seed = 0,
    columns: ColumnOptions = ColumnOptions(),
    reading: ReadingOptions = ReadingOptions(),
) -> None:
    """Turn a model's saved answers into short rules.

    Example: clusterwhy extract scored.csv --predictions approved --protected sex --save rules.json

    Parameters
    ----------
    file
        A CSV, Excel or Parquet file with the model's inputs and its answers. A model file is never loaded.
    predictions
        The column that holds the model's answers: labels or numbers.
    method
        auto (the default), cart or creepy. The other methods need the model itself, in Python.
    max_comparisons
        The most bounds and listed categories in all rules together. By default it is chosen.
    outcome
        What a rule answers. By default it is chosen.
    truth
        A column of true outcomes. It stays out of the rules, and gives their accuracy and the audit's error rates.
    compare
        Also show how the other methods do.
    output
        Write the report, as its name ends: .html, .xlsx or .md.
    save
        Write the rules as JSON, for apply, why and export.
    """
    check_outputs([output, save], file)
    if output:
        report_format(output)
    from ..methods.extraction.saved_answers import extract_from_file
    from ..report.extraction import extraction_facts, extraction_text

    result = extract_from_file(
        file,
        predictions,
        truth=truth,
        method=method,
        max_comparisons=max_comparisons,
        output=outcome,
        compare=compare,
        random_state=seed,
        **columns.keywords | reading.keywords,
    )
    if output:
        from ..explanation.gate import release_extraction
        from ..report.other_content import extraction_document

        write_report(extraction_document(release_extraction(result), file.name), output)
    if save:
        result.rules.save(save, overwrite=True)  # It is known not to be the input.
    if as_json:
        print_json(extraction_facts(result))
    else:
        print(extraction_text(result))
