"""The options that several commands share."""

import csv
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

from ..support.errors import InputError

if TYPE_CHECKING:
    from ..explanation.result import Explanation

OUTPUT, COLUMNS = Group("Output", sort_key=1), Group("Columns", sort_key=2)

Json = Annotated[bool, Parameter(name="--json", help="Print one JSON object in place of text.")]
OutputPath = Annotated[Path | None, Parameter(name=["--output", "-o"])]
UseScorecard = Annotated[bool, Parameter(help="Use the explanation's scorecard in place of its rules.")]
Seed = Annotated[int, Parameter(name="--seed", help="The same seed and input give the same result.")]


@Parameter(name="*", group=Group("Reading the file", sort_key=8))
@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    """How to read a file, where that cannot be told from the file.

    Parameters
    ----------
    sheet
        The name or number of an Excel sheet.
    separator
        What parts the cells, such as ";" or "tab".
    encoding
        The text encoding, such as cp1252.
    header
        The line that holds the column names, from 1, or 0 if none does.
    decimal
        The decimal mark.
    date_order
        The order of day, month and year.
    """

    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None
    header: int | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None

    @property
    def keywords(self) -> dict[str, Any]:
        """Those that were given, as the library takes them."""
        return {name: value for name, value in asdict(self).items() if value is not None}


@Parameter(name="*", group=COLUMNS)
@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    """What to make of the columns. Each option can be repeated.

    Parameters
    ----------
    exclude
        A column to leave out, or a pattern such as 'Z_*'.
    protected
        A column that stays out of the rules. The output shows how they treat its groups.
    kind
        COLUMN=number, category, ordered, date, choices or text, where the cells suggest another kind.
        A scale: 'q*=low<mid<high'.
    missing
        A code that means a missing value: -200 in every column, or pdays=999 in one.
    """

    exclude: tuple[str, ...] = ()
    protected: tuple[str, ...] = ()
    kind: tuple[str, ...] = ()
    missing: Annotated[tuple[str, ...], Parameter(allow_leading_hyphen=True)] = ()

    @property
    def keywords(self) -> dict[str, Any]:
        """``exclude``, ``protected``, ``kinds`` and ``missing``, as the library takes them."""
        kinds = {name: _kind_or_scale(kind) for name, kind in pairs("--kind", self.kind, "zip=category").items()}
        missing: dict[str | None, list[str]] = {}
        for name, _, code in (text.rpartition("=") for text in self.missing):
            missing.setdefault(name or None, []).append(code)
        return {"exclude": self.exclude, "protected": self.protected, "kinds": kinds, "missing": missing}


def _kind_or_scale(text: str) -> str | list[str]:
    """Steps are parted by "<". If some hold that sign themselves, as "<18" does, it has a space on each side."""
    if "<" not in text:
        return text.lower()
    return [step.strip() for step in text.split(" < " if " < " in text else "<")]


def pairs(option: str, texts: Sequence[str], example: str) -> dict[str, str]:
    """Each NAME=VALUE. A name may itself hold an equals sign."""
    if bare := [text for text in texts if "=" not in text]:
        raise InputError(f"{option} takes two parts joined by '=', such as {example}, not {bare[0]!r}.")
    return {name: value for name, _, value in (text.rpartition("=") for text in texts)}


def cluster_list(text: str, result: "Explanation", *, fewest: int) -> list[str]:
    """Clusters parted by commas. A label may hold commas itself, and where that leaves a doubt it is put in quotes."""
    spellings = (words for cluster in result.clusters for words in (cluster.name, str(cluster.given), cluster.title))
    known = {tuple(part.strip() for part in words.split(",")): words for words in spellings}
    parts = tuple(part.strip() for part in next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True)))
    if all((part,) in known for part in parts) and (fewest > 1 or parts not in known):
        return list(parts)
    longest, labels = len(parts) - fewest + 1, []
    while parts:
        size = next((size for size in range(min(longest, len(parts)), 1, -1) if parts[:size] in known), 1)
        labels.append(known[parts[:size]] if size > 1 else parts[0])
        parts = parts[size:]
    return labels


def print_json(facts: Any) -> None:
    print(json.dumps(facts, indent=1, default=str))
