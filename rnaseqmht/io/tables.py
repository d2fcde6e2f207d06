"""Delimited text and workbooks as tables: find the separator and the header, and keep text as text."""

import csv
import gzip
import io
import os
import warnings
import zlib
from collections import Counter
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from rnaseqmht.errors import InputError, listing, unknown

Source = str | os.PathLike[str]
Row = list[str]
# What reading a file can raise, if it is damaged or of another kind.
UNREADABLE = (OSError, EOFError, UnicodeError, BadZipFile, zlib.error, csv.Error, pd.errors.ParserError)
MISSING = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"]
_HEAD = 200  # lines that are searched for the header; GEO puts about 80 above it


def open_file(path: Path, mode: str = "rt") -> IO[Any]:
    """Open a file that may be gzipped. Text is UTF-8."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, mode, encoding="utf-8-sig" if mode == "rt" else None)


def unreadable(path: Source, error: Exception) -> InputError:
    """The error for a file that raised one of `UNREADABLE`."""
    if isinstance(error, UnicodeError):
        return InputError(f"{str(path)!r} is not UTF-8 text. Save it as CSV UTF-8, or as .xlsx.")
    return InputError(f"Cannot read {str(path)!r}: {str(getattr(error, 'strerror', None) or error).strip()}.")


def split_worksheet(source: Source) -> tuple[Path, str | None]:
    """The file and the worksheet that "book.xlsx#counts" names."""
    file, mark, worksheet = os.fspath(source).rpartition("#")
    named = mark and _is_workbook(Path(file))
    return (Path(file).expanduser(), worksheet) if named else (Path(source).expanduser(), None)


def read_table(
    source: Source,
    *,
    is_header: Callable[[Row, Row], bool] = lambda first, second: True,
    is_text: Callable[[str], bool] = lambda column: True,
) -> pd.DataFrame:
    """The table in a file, without the comments and titles above it, and without empty rows and columns.

    `is_header` is asked about the first two rows; without a header, the columns are numbered. The first column and
    those that `is_text` picks by name are text, with "" for an empty cell. The others are numbers where every cell is
    one, and else text. ``attrs["separator"]`` is the separator that was found.
    """
    path, worksheet = split_worksheet(source)
    try:
        with _worksheet_as_text(path, worksheet) if _is_workbook(path) else open_file(path) as file:
            return _parse(file, source, is_header, is_text)
    except UNREADABLE as error:
        raise unreadable(source, error) from error


def to_numbers(column: pd.Series) -> pd.Series:
    """A column as numbers, with NaN for a cell that is not plainly one. "12,5" is 12.5, but "1,250" is in doubt."""
    if column.dtype.kind in "iuf":
        return column
    text = column.astype(str).str.normalize("NFKC")
    with_comma = text[text.str.contains(",", regex=False)]
    thousands = with_comma.str.fullmatch(r"[1-9]\d{0,2}(,\d{3})+")
    if not thousands.all() and not text.str.contains(".", regex=False).any():
        text = text.str.replace(",", ".", regex=False)
    return pd.to_numeric(text.astype(object), errors="coerce")


def _is_workbook(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith((".xlsx", ".xlsm"))


def _worksheet_as_text(path: Path, worksheet: str | None) -> IO[str]:
    with open_file(path, "rb") as file:
        book = pd.read_excel(file, sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl")
    if worksheet is None:
        tables = [name for name, cells in book.items() if ((cells != "").sum(axis=1) > 1).sum() > 1]
        if len(tables) > 1:
            raise InputError(
                f"{str(path)!r} has several tables: {listing(tables)}. Name one, as in '{path}#{tables[0]}'."
            )
        worksheet = (tables or list(book))[0]
    if worksheet not in book:
        raise unknown("worksheet", worksheet, book)
    return io.StringIO(book[worksheet].to_csv(sep="\t", header=False, index=False, lineterminator="\n"))


def _parse(
    file: IO[str], source: Source, is_header: Callable[[Row, Row], bool], is_text: Callable[[str], bool]
) -> pd.DataFrame:
    lines = list(islice(file, _HEAD))
    if any("\0" in line for line in lines):
        raise InputError(f"{str(source)!r} holds NUL bytes, so it is not plain text. Save it as CSV UTF-8 or .xlsx.")
    separator = max("\t;, ", key=lambda separator: _regularity(lines, separator))
    rows = _rows(lines, separator)
    if not any(_filled(row) > 1 for row in rows.values()):
        raise InputError(f"{str(source)!r} holds no table. Expected columns separated by tabs, commas or semicolons.")
    start, *body = _table_rows(rows)
    if not body:
        raise InputError(f"{str(source)!r} has no rows below its header.")
    first, second = rows[start], rows[body[0]]
    if len(first) == len(second) - 1 and second[-1]:  # R writes no heading over the row names
        first = ["", *first]
    width = max(len(first), *(len(rows[line]) for line in body))
    names = [*first, *[""] * (width - len(first))] if is_header(first, second) else None
    lead = next(i for i, cell in enumerate(second) if cell)
    text = [i for i in range(width) if i <= lead or is_text(names[i] if names else "")]

    file.seek(0)
    for _ in range(body[0] if names else start):
        file.readline()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # mixed columns become text below
        table = pd.read_csv(
            file, sep=separator, header=None, names=range(width), dtype=dict.fromkeys(text, str),
            keep_default_na=False, na_values=[""], skipinitialspace=True,
        )  # fmt: skip
    for i in table.columns[[dtype.kind == "O" for dtype in table.dtypes]]:
        cells = table[i].dropna().astype(str)
        cells = cells[cells.str.contains("\n", regex=False)]
        if len(swallowed := cells[cells.str.count(separator) >= width - 1]):
            raise InputError(
                f"In {str(source)!r}, a stray quote before {swallowed.iloc[0].splitlines()[0][:40]!r} makes one cell "
                "of several rows. Remove it."
            )
    table = _tidied(table, names)
    table.attrs["separator"] = separator
    return table


def _tidied(table: pd.DataFrame, names: Row | None) -> pd.DataFrame:
    for i in table.columns[[dtype.kind not in "iuf" for dtype in table.dtypes]]:
        table[i] = table[i].astype("string").fillna("").str.strip().str.normalize("NFC").astype(object)
    filled = table.notna().to_numpy() & (table != "").to_numpy()
    used = filled.any(axis=0) | np.array([bool(name) for name in names] if names else False)
    if not (used.all() and filled.any(axis=1).all()):
        table = table.loc[filled.any(axis=1), used].reset_index(drop=True)
    table.columns = pd.Index([names[i] for i in table.columns]).str.normalize("NFC") if names else range(used.sum())
    return table


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _rows(lines: list[str], separator: str) -> dict[int, Row]:
    """The rows that are not empty, by the number of the line that each starts on."""
    # Comments may hold stray quotes. Only a header can start with "#", so one that has none is kept as a candidate.
    reader = csv.reader(
        ("" if line.startswith(("!", '"!')) or (line.startswith("#") and '"' in line) else line for line in lines),
        delimiter=separator,
        skipinitialspace=True,
    )
    rows, line = {}, 0
    for row in reader:
        if any(cells := [cell.strip() for cell in row]):
            rows[line] = cells
        line = reader.line_num
    return rows


def _regularity(lines: list[str], separator: str) -> int:
    """How many rows have the commonest number of cells, if that is more than one."""
    try:
        widths = Counter(len(row) for row in _rows(lines, separator).values() if not row[0].startswith("#"))
    except csv.Error:  # with the wrong separator, a wide row is one overlong cell
        return 0
    regular = max((n for width, n in widths.items() if width > 1), default=0)
    return min(regular, 1) if separator == " " and regular < 3 else regular - (separator == " ")


def _table_rows(rows: dict[int, Row]) -> list[int]:
    """The lines of the header and of the rows below it."""
    lines = list(rows)
    version = rows[lines[0]][0]
    if version in ("#1.2", "#1.3") and len(lines) > 2:  # GCT: then the sizes, of which a fourth counts rows of metadata
        sizes = rows[lines[1]]
        return [lines[2], *lines[3 + (int(sizes[3]) if version == "#1.3" and "".join(sizes[3:4]).isdigit() else 0) :]]
    width = max((_filled(row) for row in rows.values() if not row[0].startswith("#")), default=0)
    for i, line in enumerate(lines):
        row = rows[line]
        if row[0].startswith("#"):
            if _filled(row) == width and i + 1 < len(lines) and not rows[lines[i + 1]][0].startswith("#"):
                return lines[i:]
        elif 2 * _filled(row) > width or (width == 2 and not row[0]):
            return lines[i:]
    return lines[-1:]
