"""``clusterwhy why``."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

from ..support.errors import InputError
from .options import ColumnOptions, Json, ReadingOptions, Seed, pairs, print_json
from .recode_options import Recode, load_recoded

_ROW = Group("Which row", sort_key=1)


def why(
    file: Path,
    table: Path | None = None,
    /,
    *,
    row: Annotated[int | None, Parameter(group=_ROW)] = None,
    where: Annotated[str | None, Parameter(group=_ROW)] = None,
    value: Annotated[tuple[str, ...], Parameter(group=_ROW)] = (),
    why_not: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    scorecard: bool = False,
    recode: Recode = (),
    labels: str | None = None,
    clusters: int | None = None,
    method: str | None = None,
    cluster_on: tuple[str, ...] = (),
    as_json: Json = False,
    seed: Seed = 0,
    columns: ColumnOptions = ColumnOptions(),
    reading: ReadingOptions = ReadingOptions(),
) -> None:
    """Say why one row is in its cluster, and what would move it to another.

    From a table, which gives the whole account: clusterwhy why customers.csv --labels segment --row 17

    From saved rules, which is quicker: clusterwhy why rules.json customers.csv --where id=C1042 --why-not 2

    For a new row: clusterwhy why rules.json --value age=41 --value plan=Plus

    Parameters
    ----------
    file
        A table to explain, or a .json file that explain or extract saved.
    table
        After saved rules: the file that holds the row.
    row
        The row's number. The first row under the header is 1.
    where
        COLUMN=VALUE that only this row has, such as its identifier.
    value
        COLUMN=VALUE of a new row, repeated for each column. With --row or --where, it changes that row.
    why_not
        Also give the smallest change that would put the row in this cluster.
    scorecard
        Show the points of the explanation's scorecard, in place of its rules.
    labels
        The column that holds each row's cluster. Without it, a table is clustered first.
    clusters
        How many clusters to find, as for explain.
    method
        As for explain.
    cluster_on
        As for explain.
    """
    is_saved = table is not None or file.suffix.lower() == ".json"
    is_picked, cells = row is not None or where is not None, pairs("--value", value, "age=41")
    if (row is not None and where is not None) or not (is_picked or cells):
        raise InputError("Say which row in one way: --row NUMBER, --where COLUMN=VALUE, or --value for a new one.")
    if is_saved and is_picked and table is None:
        raise InputError("Saved rules hold no rows. Name the table after them: why RULES FILE --row NUMBER.")
    if recode and not is_saved:
        raise InputError("--recode is for saved rules, and a later table. Drop it, or name the rules first.")
    picked = _pick(table or file, row, where, reading) if is_picked else None
    subject: Any
    if is_saved:
        subject = load_recoded(file, recode)
    else:
        from ..explanation.explaining import explain

        options: dict[str, Any] = {"cluster_on": cluster_on or None, **columns.keywords, **reading.keywords}
        subject = explain(file, labels, n_clusters=clusters, method=method, random_state=seed, **options)
    if scorecard:
        from ..explanation.storage import model_of

        subject = model_of(subject, scorecard=True)
    asked = _read_picked(*picked, cells, subject, by_position=not (is_saved or scorecard)) if picked else cells
    story, change = subject.why(asked), None if why_not is None else subject.why_not(asked, why_not)
    if as_json:
        print_json(story.to_dict() | ({"why_not": change.to_dict()} if change else {}))
    else:
        print(*filter(None, [story, change]), sep="\n\n")


def _pick(file: Path, row: int | None, where: str | None, reading: ReadingOptions) -> tuple[Any, int]:
    """The file's rows, and the number of the one that is asked about."""
    from ..io.lazy import open_rows
    from ..io.one_row import number_where, row_at

    rows = open_rows(file, **reading.keywords)
    if row is None:
        row = number_where(rows, *pairs("--where", [where or ""], "id=C1042").popitem())
    row_at(rows, row)  # A wrong number is refused before any search.
    return rows, row


def _read_picked(rows: Any, number: int, cells: dict[str, str], subject: Any, *, by_position: bool) -> Any:
    """The row's position if the explanation holds it, since only then is a found cluster known. Else its cells."""
    from ..explanation.storage import model_of
    from ..io.lazy import LazyTable
    from ..io.one_row import changed, read_row_at

    if by_position and not cells and not isinstance(rows, LazyTable):
        return number - 1
    return changed(read_row_at(rows, number, model_of(subject).inputs), cells)
