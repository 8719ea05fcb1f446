"""Taking a table's file out of a gzip, bzip2, xz or zip archive."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

from ..data.limits import MAX_FILE_BYTES, check_bytes
from ..support.errors import InputError, listed
from .charsets import unread_format
from .workbook_parts import ODS_CONTENT, XLSB_BOOK, XLSX_BOOK

ZIP_START = b"PK\x03\x04"
_BZIP2_STARTS = [b"BZh%d1AY" % level for level in range(1, 10)]
_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    **dict.fromkeys(_BZIP2_STARTS, bz2.open),
}
ARCHIVE_STARTS = (ZIP_START, *_OPENERS)

_WORKBOOK_PARTS = (XLSX_BOOK, XLSB_BOOK, ODS_CONTENT)
_DOCUMENT_PARTS = {"word/document.xml": "Word", "ppt/presentation.xml": "PowerPoint", "Index/Document.iwa": "Numbers"}


def unpack(raw: bytes, name: str) -> tuple[bytes, str]:
    """The bytes and name of the file inside an archive. Any other file, and a workbook, comes back as it is."""
    try:
        for start, open_archive in _OPENERS.items():
            if raw.startswith(start):
                return _read_bounded(open_archive(io.BytesIO(raw))), PurePath(name).stem
        if raw.startswith(ZIP_START):
            archive = zipfile.ZipFile(io.BytesIO(raw))
            if not set(_WORKBOOK_PARTS) & set(archive.namelist()):
                member = _only_member(archive)
                return _read_bounded(archive.open(member)), member
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        reason = "it has a password" if "encrypted" in str(error) else str(error)
        raise InputError(f"it is not an archive or a workbook that can be opened ({reason})") from None
    return raw, name


def _only_member(archive: zipfile.ZipFile) -> str:
    names = archive.namelist()
    for part, program in _DOCUMENT_PARTS.items():
        if part in names:
            raise unread_format(program)
    # macOS adds a hidden twin of each file.
    members = [name for name in names if not name.endswith("/") and not PurePath(name).name.startswith(".")]
    if len(members) != 1:
        raise InputError(f"the archive holds {len(members)} files ({listed(members, 5)}). Unpack it, and name one")
    return members[0]


def _read_bounded(packed: Any) -> bytes:
    with packed:
        raw: bytes = packed.read(MAX_FILE_BYTES + 1)
    check_bytes(len(raw))
    return raw
