"""The options of ``clusterwhy explain`` that change the clusters, their names or their rules."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter

from ..support.errors import InputError
from .options import cluster_list
from .recode_options import AllowNew, Recode, load_recoded

if TYPE_CHECKING:
    from ..explanation.result import Explanation

_MOST_RULES_BYTES = 2**20  # Far more than anyone types. A larger file is a table, given by mistake.


@Parameter(name="*", group=Group("Reshaping", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class ReshapeOptions:
    """Changes to the result. Clusters are merged, then split, then named, and then given the typed rules.

    Parameters
    ----------
    merge
        Clusters to make one, such as 1,3. A label may hold commas, or be put in double quotes. Can be repeated.
    split
        A cluster to divide in two, or LABEL=3 for three. Can be repeated.
    names_from
        A file that explain saved. The clusters that continue its named ones take their names.
    rules
        A text file of rules, written as they print, to score in place of the searched ones.
    """

    merge: Annotated[tuple[str, ...], Parameter(allow_leading_hyphen=True)] = ()
    split: Annotated[tuple[str, ...], Parameter(allow_leading_hyphen=True)] = ()
    names_from: Path | None = None
    recode: Recode = ()
    allow_new: AllowNew = ()
    rules: Path | None = None

    def read_earlier(self) -> "Explanation | None":
        """The explanation whose names are to be taken over."""
        if self.names_from is None:
            if self.recode or self.allow_new:
                raise InputError("--recode and --allow-new are for the earlier rules of --names-from. Give that too.")
            return None
        from ..explanation.explaining import earlier_explanation

        return earlier_explanation(load_recoded(self.names_from, self.recode, self.allow_new))

    def read_rules(self) -> str | None:
        if self.rules is None:
            return None
        if not self.rules.is_file():
            raise InputError(f"There is no file '{self.rules}'.")
        if self.rules.stat().st_size > _MOST_RULES_BYTES:
            raise InputError(f"'{self.rules}' is too large for typed rules. Give --rules the rules as they print.")
        from ..io.charsets import decode_text
        from ..io.files import naming_file

        with naming_file(self.rules):
            text = decode_text(self.rules.read_bytes())
        if text.lstrip().startswith("{"):
            raise InputError(f"'{self.rules}' is JSON. Give --rules a text file of the rules as they print.")
        return text

    def reshape(self, result: "Explanation") -> "Explanation":
        for labels in self.merge:
            result = result.merge(cluster_list(labels, result, fewest=2))
        for text in self.split:
            counted = re.fullmatch(r"(.+)=(\d{1,9})", text)
            result = result.split(counted[1], int(counted[2])) if counted else result.split(text)
        return result


def cluster_counts(text: str | None) -> int | range | None:
    """The value of ``--clusters``: a number, or a range that includes both its ends."""
    if text is None:
        return None
    found = re.fullmatch(r"\s*(\d{1,9})\s*(?:[-–]\s*(\d{1,9})\s*)?", text)
    if not found or (found[2] and int(found[2]) < int(found[1])):
        raise InputError(f"--clusters takes a number, such as 4, or a rising range, such as 3-7, not {text!r}.")
    return range(int(found[1]), int(found[2]) + 1) if found[2] else int(found[1])
