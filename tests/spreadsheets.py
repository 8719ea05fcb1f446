"""Filling in exported workbooks as a user would, and having LibreOffice work them out."""

import subprocess
from datetime import datetime

import openpyxl


def type_in(cell, value):
    cell.value = value.replace(tzinfo=None) if isinstance(value, datetime) else value
    if isinstance(value, str):
        cell.data_type = "s"


def paste(book, rows):
    """Paste a polars table, with its names, where the sheet has its cursor."""
    sheet = book["Many rows"]
    start = sheet[sheet.sheet_view.selection[-1].activeCell].column
    for row, values in enumerate([rows.columns, *rows.rows()], 2):
        for at, value in enumerate(values, start):
            type_in(sheet.cell(row, at), value)


def fill_form(book, values):
    for label, cell in book["One row"].iter_rows(min_row=7, max_col=2):
        if label.value in values and cell.fill.fill_type:
            type_in(cell, values[label.value])


def recalculate(books, folder):
    """The same workbooks with values for formulas. One run of the program does them all."""
    paths = [folder / f"filled{index}.xlsx" for index in range(len(books))]
    for book, path in zip(books, paths, strict=True):
        book.save(path)
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", folder / "done", *paths]
    subprocess.run(command, check=True, capture_output=True)
    return [openpyxl.load_workbook(folder / "done" / path.name, data_only=True) for path in paths]


def results(book, n_rows):
    """The visible results of each pasted row."""
    sheet = book["Many rows"]
    width = [cell.value for cell in sheet[2]].index("Check") + 1
    return list(sheet.iter_rows(min_row=3, max_row=n_rows + 2, max_col=width, values_only=True))
