"""Data frames as the sheets of an Excel file, in which text stays text."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rnaseqmht.errors import InputError

# Excel's limits.
MOST_ROWS, MOST_COLUMNS, LONGEST_TEXT, LONGEST_NAME = 1_048_576, 16_384, 32_767, 31
DIGITS = 8  # far beyond any estimate's precision, at half the size of a file with all 17
WIDEST = 60
_RESERVED = ("history", "general")  # Excel's own sheet, and the writer's word for every sheet


@dataclass(frozen=True)
class Sheet:
    frame: pd.DataFrame  # its index is not written
    frozen_columns: int = 1
    prose: bool = False  # long cells wrap, and there are no filters


def sheet_names(labels: Iterable[str], taken: Iterable[str]) -> list[str]:
    """A name that Excel allows for each label, unlike the others and those `taken` in any letter case."""
    used, names = {*_RESERVED, *map(str.casefold, taken)}, []
    for label in labels:
        whole = re.sub(r"[\s\[\]:*?/\\\x00-\x1f\U00010000-\U0010ffff]+", " ", label).strip("' ") or "_"
        name, repeat = _shortened(whole, LONGEST_NAME), 1
        while name.casefold() in used:
            repeat += 1
            name = f"{_shortened(whole, LONGEST_NAME - len(str(repeat)) - 3)} ({repeat})"
        used.add(name.casefold())
        names.append(name)
    return names


def _shortened(text: str, length: int) -> str:
    """Without its middle, since the start names the group and the end the contrast."""
    return text if len(text) <= length else f"{text[: length // 2]}…{text[length // 2 + 1 - length :]}"


def write_sheets(sheets: Mapping[str, Sheet], path: Path) -> None:
    from rustpy_xlsxwriter import Format, write_worksheets

    for name, sheet in sheets.items():
        if len(sheet.frame) >= MOST_ROWS or sheet.frame.shape[1] > MOST_COLUMNS:
            raise InputError(
                f"A worksheet holds at most {MOST_ROWS - 1:,} rows and {MOST_COLUMNS:,} columns, too few for the "
                f"sheet {name!r}. Write a .tsv file instead."
            )

    def formats(sheet: Sheet) -> list[Format]:
        cells = [Format().set_num_format(_number_format(values)) for _, values in sheet.frame.items()]
        return [cell.set_text_wrap().set_align("top") for cell in cells] if sheet.prose else cells

    def each(setting: Callable[[Sheet], Any]) -> dict[str, Any]:
        return {name: setting(sheet) for name, sheet in sheets.items()}

    header = Format().set_bold().set_background_color("#DDE6EF").set_text_wrap().set_align("top")
    file = io.BytesIO()  # so that a full disk is an ordinary OSError
    write_worksheets(
        [(name, _records(sheet.frame)) for name, sheet in sheets.items()],
        file,
        freeze_panes=each(lambda sheet: {"row": 1, "col": sheet.frozen_columns}),
        autofilter=each(lambda sheet: not sheet.prose),
        column_formats=each(formats),
        column_widths=each(lambda sheet: [_width(values, sheet.prose) for _, values in sheet.frame.items()]),
        header_format=each(lambda _: header),
    )
    path.write_bytes(file.getbuffer())


def _number_format(values: pd.Series) -> str:
    if values.dtype.kind == "f":
        if str(values.name).startswith(("pvalue", "qvalue", "lfsr")):
            return "[<0.001]0.0E+00;0.000"
        return "#,##0" if (values.dropna() % 1 == 0).all() else "#,##0.00"
    # In a cell that is not marked as text, SEPT2 turns into a date when the cell is edited.
    return {"b": "General", "i": "0", "u": "0"}.get(values.dtype.kind, "@")


def _width(values: pd.Series, prose: bool) -> float:
    longest = 8 if values.dtype.kind in "biuf" else max((len(str(value)) for value in values.head(200)), default=0)
    heading = min(len(str(values.name)), 18) + 3  # with room for the filter's button
    return min(max(longest + 2, heading), WIDEST * (1 + prose))


def _records(frame: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Lazily, so that only one sheet's cells are in memory at a time."""
    names = [str(name) for name in frame.columns]
    for row in zip(*(_cells(values) for _, values in frame.items()), strict=True):
        yield dict(zip(names, row, strict=True))


def _cells(values: pd.Series) -> list[Any]:
    if values.dtype.kind == "f":
        return _rounded(values.to_numpy(float, na_value=np.nan)).tolist()
    cells = values.to_numpy(object, na_value=None).tolist()
    return cells if values.dtype.kind in "biu" else [c if c is None else str(c)[:LONGEST_TEXT] for c in cells]


def _rounded(values: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        places = DIGITS - 1 - np.floor(np.log10(np.abs(values)))
        # Only up to 1e22 is a power of ten exact. Whole numbers, such as positions in a genome, keep every digit.
        return np.where((places >= 0) & (places <= 22), np.round(values * 10**places) / 10**places, values)
