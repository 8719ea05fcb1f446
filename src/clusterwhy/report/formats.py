"""The format of a report, which the ending of its name chooses."""

from pathlib import Path
from typing import Literal

from ..support.errors import InputError
from ..support.writing import PathLike

ReportFormat = Literal["html"]

_FORMATS: dict[str, ReportFormat] = {".html": "html", ".htm": "html"}


def report_format(path: PathLike) -> ReportFormat:
    ending = Path(path).suffix.lower()
    if ending not in _FORMATS:
        raise InputError(f"Cannot write a report named '{path}'. End the name in {' or '.join(_FORMATS)}.")
    return _FORMATS[ending]
