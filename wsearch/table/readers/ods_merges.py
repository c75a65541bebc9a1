"""The merged cells of an OpenDocument sheet, which calamine does not report."""

import zipfile
from pathlib import Path
from xml.etree import ElementTree

CellRange = tuple[tuple[int, int], tuple[int, int]]  # The first row and column, and the last

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def merged_ranges(path: Path, sheet_name: str) -> list[CellRange]:
    with zipfile.ZipFile(path) as book:
        content = book.read("content.xml")
    if b"-spanned" not in content:
        return []
    sheets = ElementTree.fromstring(content).iter(f"{_TABLE}table")
    sheet = next(each for each in sheets if each.get(f"{_TABLE}name") == sheet_name)
    ranges, top = [], 0
    for row in sheet.iter(f"{_TABLE}table-row"):
        left = 0
        for cell in row:
            height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
            if height * width > 1:
                ranges.append(((top, left), (top + height - 1, left + width - 1)))
            left += _count(cell, "columns-repeated")
        top += _count(row, "rows-repeated")
    return ranges


def _count(element: ElementTree.Element, what: str) -> int:
    text = element.get(f"{_TABLE}number-{what}", "")
    return int(text) if text.isdecimal() else 1
