"""Numbers as people write them: with a decimal point or comma, and with or without marks between thousands."""

import re

import numpy as np
import pandas as pd

LIKE_A_NUMBER = "[-+]?[0-9][0-9., '\u2019\u00a0\u2009\u202f]*([eE][-+]?[0-9]+)?"
# One mark before three digits, which may be the decimal mark or may set off the thousands.
IN_DOUBT = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
_SPACES = "[ '\u2019]"  # these only ever mark thousands


def to_numbers(column: pd.Series) -> pd.Series:
    """A column as numbers, with NaN for a cell that is not plainly one.

    One decimal mark serves the whole column. If only cells like "1,250" have a mark, they are NaN. Cells like "1.250"
    are read as fractions; `doubtful` finds them.

    Examples
    --------
    >>> [to_numbers(pd.Series(cells)).tolist() for cells in [["12,5", "1.250"], ["1,250,000", "1,250"], ["1,250", "7"]]]
    [[12.5, 1250.0], [1250000, 1250], [nan, 7.0]]
    """
    if column.dtype.kind in "iuf":
        return column
    text = column.astype(str).astype(object)
    plain = pd.to_numeric(text, errors="coerce")
    if not plain.isna().any():
        return plain
    text = text.str.normalize("NFKC")
    with_point, with_comma = _read_with(text, ".", ","), _read_with(text, ",", ".")
    if with_point.count() == with_comma.count():
        return with_point.mask(text.str.contains(",", regex=False, na=False))
    return max(with_point, with_comma, key=pd.Series.count)


def _read_with(text: pd.Series, decimal: str, thousands: str) -> pd.Series:
    mark = f"(?:{_SPACES}|{re.escape(thousands)})"
    grouped = text.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}({mark}\d{{3}})+({re.escape(decimal)}\d*)?", na=False)
    text = text.mask(grouped, text[grouped].str.replace(mark, "", regex=True))
    text = text.mask(text.str.contains(thousands, regex=False, na=False), "")
    return pd.to_numeric(text.str.replace(decimal, ".", regex=False), errors="coerce")


def doubtful(text: pd.Series) -> pd.Series:
    """The numbers that have a mark, if none of them shows whether it is the decimal mark; otherwise nothing."""
    marked = text[text.str.contains("[.,]", na=False)]
    marked = marked[marked.str.fullmatch(LIKE_A_NUMBER)]
    return marked if marked.str.fullmatch(IN_DOUBT).all() else marked[:0]


def may_be_thousands(values: np.ndarray) -> np.ndarray:
    """For each column of numbers, whether every fraction in it could have been written like 1.250."""
    size = np.abs(values)
    with np.errstate(invalid="ignore"):
        unlike = (size < 1) | (size >= 1000) | (np.abs(size - size.round(3)) > 1e-9)
        return ~(unlike & (size != np.floor(size))).any(axis=0)
