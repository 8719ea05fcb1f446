"""The options that say what the new values of a later table mean."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from ..support.errors import InputError

if TYPE_CHECKING:
    from ..explanation.storage import Saved

Recode = Annotated[
    tuple[str, ...],
    Parameter(help="COLUMN:NEW=KNOWN, where a category has been renamed, as in plan:Premium=Plus. Can be repeated."),
]
AllowNew = Annotated[
    tuple[str, ...], Parameter(help="A column whose unknown values really are new categories. Can be repeated.")
]


def load_recoded(path: Path, recode: Sequence[str], allow_new: Sequence[str] = ()) -> "Saved":
    from ..explanation.storage import load

    saved = load(path)
    if not recode and not allow_new:
        return saved
    from ..explanation.result import Explanation

    names = [*saved.columns, *saved.left_out] if isinstance(saved, Explanation) else saved.columns
    spellings: dict[str, dict[str, str]] = {}
    for text in recode:
        name, spelling, meant = _split(text, names)
        spellings.setdefault(name, {})[spelling] = meant
    return saved.recode(spellings, allow_new=allow_new)


def _split(text: str, names: Sequence[str]) -> tuple[str, str, str]:
    """A column's name may hold a colon, and a category may hold an equals sign after < or >, as ">=65" does."""
    columns = "".join(f"{re.escape(name)}|" for name in sorted(names, key=len, reverse=True) if ":" in name)
    found = re.fullmatch(f"({columns}[^:]+):(.*?[^<>])=(.+)", text, re.DOTALL)
    if not found:
        raise InputError(f"--recode takes COLUMN:NEW=KNOWN, such as plan:Premium=Plus, not {text!r}.")
    return found[1], found[2], found[3]
