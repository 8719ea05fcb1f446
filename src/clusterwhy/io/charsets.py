"""Telling a text file's encoding, and a binary file's format."""

import codecs
import io
import re
from typing import IO

import chardet

from ..support.errors import InputError

FORMATS = "CSV, Excel or Parquet"
# Exports from fields of a fixed width may fill a cell up with NULs. A longer run is more likely a damaged file.
PADDING = r'(?<!\0)\0{1,255}(?=[,;|"\t\r\n](?!\0))'

_START_BYTES, _CHUNK_BYTES, _SAMPLE_CELLS = 2**12, 2**22, 2000
# A few words fit several code pages almost equally, so the commonest of them starts this far ahead in confidence.
_WESTERN, _WESTERN_LEAD = "Windows-1252", 0.015


def find_encoding(file: IO[bytes]) -> str:
    """UTF-8 if all of the file is that, and otherwise chardet's guess. A binary file is refused by name."""
    start = re.sub(PADDING.encode(), b"", file.read(_START_BYTES).rstrip(b"\0"))
    if start.startswith(codecs.BOM_UTF8):
        return "utf-8-sig"
    if b"\0" in start or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        found = chardet.detect(start)
        if found["encoding"] is None:
            raise unread_format(found["mime_type"])
        return found["encoding"]
    file.seek(0)
    while chunk := file.read(_CHUNK_BYTES):
        if chunk.isascii():
            continue
        chunk += file.readline()
        try:
            chunk.decode()
        except UnicodeDecodeError:
            return _guess_code_page(chunk)
    return "utf-8"


def decode_text(raw: bytes, encoding: str | None = None) -> str:
    """A whole file's text, without a byte order mark or the Ctrl-Z with which old programs end it."""
    encoding = encoding or find_encoding(io.BytesIO(raw))
    try:
        return raw.decode(encoding).removeprefix("\ufeff").rstrip("\0\x1a")
    except (UnicodeError, LookupError):
        raise InputError(f"it is not {encoding} text. Save it as UTF-8") from None


def unread_format(name: str | None) -> InputError:
    known = name and name != "application/octet-stream"
    cause = (
        f"its format is {name}, which is not read"
        if known
        else "it is not text, a workbook or Parquet: it holds NUL characters"
    )
    return InputError(f"{cause}. Save the table as {FORMATS}")


def _guess_code_page(raw: bytes) -> str:
    """Only the distinct cells beyond ASCII are shown to chardet: digits and repeats would drown them."""
    cells = [cell for cell in dict.fromkeys(re.split(rb'[\r\n\t,;"]', raw)) if not cell.isascii()]
    sample = b" ".join(cells[:_SAMPLE_CELLS])
    guesses = chardet.detect_all(
        sample, ignore_threshold=True, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True
    )
    best = max(guesses, key=lambda guess: guess["confidence"] + (_WESTERN_LEAD if guess["encoding"] == _WESTERN else 0))
    return best["encoding"] or _WESTERN
