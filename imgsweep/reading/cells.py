"""The cells of a table, all as text, whatever kind of file holds them."""

import csv
import io
import json
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator

from imgsweep.errors import InputError
from imgsweep.reading.arrays import cell_text
from imgsweep.reading.files import File
from imgsweep.reading.limits import MAX_CELLS, MAX_ENTRIES, MAX_TABLE_BYTES
from imgsweep.reading.listing import IMAGE_SUFFIXES, suffix

_WORKBOOKS = (".xlsx", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", *_WORKBOOKS)
LIST_SUFFIXES = (".txt", ".jsonl")
LIST_LINE = re.compile(rf"(.*?(?:{'|'.join(map(re.escape, IMAGE_SUFFIXES))}))\"? +(\S.*)", re.IGNORECASE)
_UNSEEN = str.maketrans("\xa0", " ", "\0\u200b\ufeff")
_SAMPLE_CHARACTERS = 10_000  # from which the separator is told

Rows = Iterator[list[str]]


def read_rows(file: File, name: str) -> Rows:
    """One row at a time, as written. Blank ones are included, so that messages can give row numbers."""
    check_table_size(file.size(), name)
    if suffix(name) in _WORKBOOKS:
        rows = _workbook_rows(file.read(), name)
    elif suffix(name) == ".jsonl":
        rows = _json_rows(to_text(file.read()), name)
    else:
        rows = _text_rows(to_text(file.read()), name)
    for number, row in enumerate(rows):
        if number > MAX_ENTRIES:
            raise InputError(f"{name} has more than {MAX_ENTRIES:,} rows, the limit. Give a part of it.")
        yield row


def to_text(content: bytes) -> str:
    """By its byte-order mark, or else as UTF-8 if it is valid, or else as Windows-1252."""
    from bs4 import UnicodeDammit

    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    return text.replace("\0", "")


def tidy(cell: str) -> str:
    """Without the differences that nobody can see, so that they do not make two classes of one."""
    return cell.strip(" \t\r\n\0") if cell.isascii() else unicodedata.normalize("NFC", cell.translate(_UNSEEN)).strip()


def value_text(value: object) -> str:
    """A value from JSON or Parquet as a cell. A list of one is that one."""
    if isinstance(value, list) and len(value) < 2:
        value = value[0] if value else None
    if isinstance(value, list | dict):
        return json.dumps(value, default=str)
    if value is None or value != value:  # NaN is how pandas writes a gap
        return ""
    return cell_text(value).encode(errors="backslashreplace").decode()


def check_table_size(size: int, name: str) -> None:
    if size > MAX_TABLE_BYTES:
        raise InputError(
            f"{name} holds {size:,} bytes, over the limit of {MAX_TABLE_BYTES:,} for a table. "
            "Keep only its image, label, split and group columns; or save pixels as an .npz."
        )


def check_cells(rows: int, columns: int, name: str) -> None:
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{name} spans {rows:,} rows of {columns:,} cells, over the limit of {MAX_CELLS:,} cells for a label "
            "table. Keep only its image, label, split and group columns."
        )


def _text_rows(text: str, name: str) -> Rows:
    from clevercsv import Detector

    sample = text[:_SAMPLE_CHARACTERS]
    dialect = Detector().detect(sample, delimiters=",;\t|", method="consistency") if sample else None
    separator = dialect and dialect.delimiter
    if not separator and suffix(name) == ".txt":
        return map(_list_row, _lines(text))
    return _csv_rows(_lines(text), separator or ",", name)


def _lines(text: str) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")  # StringIO takes four bytes a character


def _csv_rows(lines: Iterator[str], separator: str, name: str) -> Rows:
    try:
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)
    except csv.Error as error:
        raise InputError(f"Cannot read {name} as a table ({error}). Check it for an unclosed quote.") from error


def _list_row(line: str) -> list[str]:
    """`path label`. Both may hold spaces if the path has its extension."""
    line = tidy(line)
    if line.startswith("#"):
        return []
    match = LIST_LINE.match(line)
    return [cell.strip('"') for cell in (match.groups() if match else line.split())]


def _json_rows(text: str, name: str) -> Rows:
    """The keys, and then a row for each line."""
    records = []
    for number, line in enumerate(_lines(text), start=1):
        try:
            record = json.loads(line) if line.strip() else {}
            records.append({value_text(key): value_text(value) for key, value in record.items()})
        except (ValueError, AttributeError, RecursionError) as error:
            raise InputError(f"Line {number} of {name} is not a JSON object. Write one object a line.") from error
    keys = list({key: None for record in records for key in record})
    check_cells(len(records), len(keys), name)
    yield keys
    for record in records:
        yield [record.get(key, "") for key in keys]


def _workbook_rows(content: bytes, name: str) -> Rows:
    """Of the longest visible sheet."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            _check_workbook(zipfile.ZipFile(io.BytesIO(content)), name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        titles = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = [book.get_sheet_by_name(title, load_merged_cells=False) for title in titles]
        rows = max(sheets, key=lambda sheet: sheet.height).to_python(skip_empty_area=False) if sheets else []
    except InputError:
        raise
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot read {name} as a workbook ({error}). Save it as CSV.") from error
    return ([cell_text(cell) for cell in row] for row in rows)


def _check_workbook(book: zipfile.ZipFile, name: str) -> None:
    """Calamine makes room for every cell up to the last one, so a stray value far away would end the process."""
    check_table_size(sum(member.file_size for member in book.infolist()), name)
    for sheet in [member for member in book.namelist() if "worksheets/" in member]:
        rows = 0
        last = b""
        for place in re.finditer(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>', book.read(sheet)):
            rows = max(rows, int(place[2]))
            last = max(last, place[1].rjust(3, b"@"))  # @ comes just before A
        check_cells(rows, sum((letter - 64) * 26**place for place, letter in enumerate(reversed(last))), name)
