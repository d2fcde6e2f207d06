"""The order in which a column's levels are shown."""

import re
from collections.abc import Sequence

import pandas as pd
from natsort import natsorted

NUMBER = re.compile(r"(?:(?<![A-Za-z\d])-)?\d+(?:\.\d+)?")


def level_order(values: pd.Series, sheet_order: Sequence[str] = ()) -> list[str]:
    """The levels that occur, as text, in the order that their user most likely means.

    Numbers, and names that differ only in a number, go by that number. A categorical that was given an order keeps
    it. Anything else goes by the sample sheet: the alphabet would put "One week" before "Sixteen hours".
    `sheet_order` has the samples' names as the sheet lists them, where that is not the order of `values`.

    Examples
    --------
    >>> level_order(pd.Series(["Admission", "Sixteen hours", "One week"], dtype="category"))
    ['Admission', 'Sixteen hours', 'One week']
    >>> level_order(pd.Series(["Day10", "Day0", "Day4"]))
    ['Day0', 'Day4', 'Day10']
    """
    values = values.dropna()
    if values.dtype.kind in "biufmM":
        return list(map(str, values.sort_values().astype(object).unique()))
    place = {name: i for i, name in enumerate(sheet_order)}
    values = values.iloc[
        sorted(range(len(values)), key=[place.get(name, len(place)) for name in values.index].__getitem__)
    ]
    seen = list(dict.fromkeys(map(str, values)))
    if isinstance(values.dtype, pd.CategoricalDtype):
        own = list(map(str, values.cat.remove_unused_categories().cat.categories))
        # pandas and anndata sort the categories that they make, so a sorted order says nothing.
        if values.cat.ordered or own not in (sorted(own), natsorted(own)):
            return own
    if len({NUMBER.sub("0", level) for level in seen}) == 1:
        return sorted(seen, key=lambda level: [float(number) for number in NUMBER.findall(level)])
    return seen
