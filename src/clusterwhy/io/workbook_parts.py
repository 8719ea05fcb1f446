"""Finding one's way among the parts of an ``.xlsx`` or ``.xlsb`` file, which is a zip archive."""

import posixpath
import zipfile
from xml.etree import ElementTree

XLSX_BOOK, XLSB_BOOK, ODS_CONTENT = "xl/workbook.xml", "xl/workbook.bin", "content.xml"


def related_parts(archive: zipfile.ZipFile, part: str, kind: str) -> dict[str, str]:
    """The parts of a kind, such as ``worksheet``, that a part refers to, by the name that it gives each."""
    folder, name = posixpath.split(part)
    listing = f"{folder}/_rels/{name}.rels"
    if listing not in archive.namelist():
        return {}
    return {
        link.attrib["Id"]: posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
        for link in ElementTree.fromstring(archive.read(listing))
        if link.attrib["Type"].endswith(f"/{kind}")
    }


def xlsx_sheet_part(archive: zipfile.ZipFile, name: str) -> str:
    sheets = ElementTree.fromstring(archive.read(XLSX_BOOK)).iterfind("{*}sheets/{*}sheet")
    sheet = next(sheet for sheet in sheets if sheet.get("name") == name)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    return related_parts(archive, XLSX_BOOK, "worksheet")[link]
