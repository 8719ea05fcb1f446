"""Writing a report in the format that the ending of its name chooses."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ..support.errors import InputError
from ..support.writing import PathLike, replacing

if TYPE_CHECKING:
    from .document import Document

ReportFormat = Literal["html", "xlsx", "md"]

_FORMATS: dict[str, ReportFormat] = {".html": "html", ".htm": "html", ".xlsx": "xlsx", ".md": "md"}


def report_format(path: PathLike) -> ReportFormat:
    ending = Path(path).suffix.lower()
    if ending not in _FORMATS:
        raise InputError(f"Cannot write a report named '{path}'. End the name in .html, .xlsx or .md.")
    return _FORMATS[ending]


def write_report(document: "Document", path: PathLike) -> None:
    match report_format(path):
        case "html":
            from .page import page

            content = page(document).encode()
        case "md":
            from .markdown import markdown

            content = markdown(document).encode()
        case "xlsx":
            from .workbook import workbook

            content = workbook(document)
    with replacing(path) as scratch:
        scratch.write_bytes(content)
