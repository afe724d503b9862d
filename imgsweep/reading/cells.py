"""The cells of a CSV, TSV or spreadsheet file, all as text."""

import csv
import io
import unicodedata
import zipfile
from collections import Counter
from itertools import islice

from imgsweep.errors import InputError
from imgsweep.reading.arrays import cell_text
from imgsweep.reading.files import File
from imgsweep.reading.limits import MAX_TABLE_BYTES
from imgsweep.reading.listing import suffix

_WORKBOOKS = (".xlsx", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", *_WORKBOOKS)
_UNSEEN = str.maketrans("\xa0", " ", "\0\u200b\ufeff")


def read_cells(file: File, name: str) -> list[list[str]]:
    """The rows of a table, blank ones included so that messages can give row numbers."""
    _check_size(file.size(), name)
    content = file.read()
    rows = _workbook_rows(content, name) if suffix(name) in _WORKBOOKS else _text_rows(content, name)
    return [[_tidy(cell) for cell in row] for row in rows]


def _tidy(cell: str) -> str:
    """Without the differences that nobody can see, so that they do not make two classes of one."""
    return cell.strip(" \t\r\n\0") if cell.isascii() else unicodedata.normalize("NFC", cell.translate(_UNSEEN)).strip()


def _text_rows(content: bytes, name: str) -> list[list[str]]:
    from charset_normalizer import from_bytes

    match = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
    if match is None:
        raise InputError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV in UTF-8.")
    text = str(match)

    def parse(delimiter: str, limit: int | None = None) -> list[list[str]]:
        return list(
            islice(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True), limit)
        )

    def regularity(delimiter: str) -> tuple[int, int]:
        """How many rows this delimiter cuts into equally many cells, and into how many."""
        widths = Counter(len(row) for row in parse(delimiter, 200) if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    try:
        return parse(max("\t;,|", key=regularity))
    except csv.Error as error:
        raise InputError(f"Cannot read {name} as a table ({error}). Check it for an unclosed quote.") from error


def _workbook_rows(content: bytes, name: str) -> list[list[str]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            _check_size(sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist()), name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [book.get_sheet_by_name(title, load_merged_cells=False) for title in book.sheet_names]
        sheet = max(sheets, key=lambda sheet: sheet.height)
        return [[cell_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {name} as a workbook ({error}). Save it as CSV.") from error


def _check_size(size: int, name: str) -> None:
    if size > MAX_TABLE_BYTES:
        raise InputError(
            f"{name} holds {size:,} bytes, over the limit of {MAX_TABLE_BYTES:,} for a label table. "
            "Keep only its image, label, split and group columns."
        )
