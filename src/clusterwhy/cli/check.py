"""``clusterwhy check``."""

import sys
from pathlib import Path

from ..report.formats import report_format, write_report
from ..support.errors import InputError
from ..support.writing import check_outputs
from .options import Json, OutputPath, ReadingOptions, UseScorecard, print_json
from .recode_options import AllowNew, Recode, load_recoded


def check(
    rules: Path,
    file: Path,
    /,
    *,
    labels: str | None = None,
    scorecard: UseScorecard = False,
    weights: str | None = None,
    recode: Recode = (),
    allow_new: AllowNew = (),
    fail_on_drift: bool = False,
    output: OutputPath = None,
    as_json: Json = False,
    reading: ReadingOptions = ReadingOptions(),
) -> None:
    """Show how a new table has drifted from the one that was explained.

    Example: clusterwhy check rules.json next_quarter.csv --labels segment

    Parameters
    ----------
    rules
        A file that explain saved.
    file
        A CSV, Excel or Parquet file, or a folder of Parquet files. Large ones are streamed.
    labels
        A column that holds a fresh clustering, to show how far each rule has decayed and who moved where.
    weights
        The column that holds each row's weight. By default the one that explain was given, if the file has it.
    fail_on_drift
        End with the status 1 if anything has drifted.
    output
        Write the report, as its name ends: .html, .xlsx or .md.
    """
    check_outputs([output], rules, file)
    if output:
        report_format(output)
    from ..explanation.result import Explanation

    if not isinstance(saved := load_recoded(rules, recode, allow_new), Explanation):
        raise InputError(f"'{rules}' holds only rules, and nothing to compare with. Save one with explain --save.")
    drift = saved.check(file, labels, weights=weights, scorecard=scorecard, **reading.keywords)
    if output:
        from ..explanation.gate import release_drift
        from ..report.other_content import drift_document

        write_report(drift_document(release_drift(drift), file.name), output)
    if as_json:
        print_json(drift.to_dict())
    else:
        print(drift)
    if fail_on_drift and drift.drifted:
        sys.exit(1)
