"""The two kinds of figure that the studies need."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from rnaseqmht.studies.study import Tables


def lines(
    table: pd.DataFrame,
    x: str,
    y: str,
    *,
    by: str = "method",
    rows: str | None = None,
    columns: str | None = None,
    share_y: bool = True,
) -> Figure:
    """A line for each value of `by`, in a grid of panels, with error bars if the table has ``<y>_margin``."""
    colours = dict(zip(table[by].unique(), colormaps["tab10"](np.arange(10)), strict=False))
    down, across = ([None] if name is None else list(table[name].unique()) for name in (rows, columns))
    figure = Figure(figsize=(2.5 + 3 * len(across), 1 + 2.2 * len(down)), layout="constrained")
    panels = figure.subplots(len(down), len(across), sharex=True, sharey=share_y, squeeze=False)
    for (i, j), panel in np.ndenumerate(panels):
        chosen = {name: value for name, value in ((rows, down[i]), (columns, across[j])) if name is not None}
        here = table[(table[list(chosen)] == list(chosen.values())).all(axis=1)]
        for name, line in here.groupby(by, sort=False):
            panel.errorbar(line[x], line[y], line.get(f"{y}_margin"), color=colours[name], elinewidth=0.5)
        panel.set_title(", ".join(f"{name} = {value}" for name, value in chosen.items()), fontsize="medium")
    keys = [Line2D([], [], color=colour, label=name) for name, colour in colours.items()]
    figure.legend(handles=keys, title=by, loc="outside right center", frameon=False)
    figure.supxlabel(x.replace("_", " "), fontsize="medium")
    figure.supylabel(y.replace("_", " "), fontsize="medium")
    return figure


def images(matrices: Mapping[str, np.ndarray], x: str, y: str) -> Figure:
    """Matrices side by side under their titles, darker where higher."""
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    panels = figure.subplots(1, len(matrices), squeeze=False)[0]
    for panel, (title, matrix) in zip(panels, matrices.items(), strict=True):
        figure.colorbar(panel.imshow(matrix, cmap="Greys", aspect="auto"))
        panel.set(title=title, xlabel=x, ylabel=y)
    return figure


def performance(tables: Tables) -> dict[str, Figure]:
    """The thesis's three panels for a comparison: calls by level, ROC, and precision against recall."""
    return {
        "calls": lines(tables["levels"], "level", "calls"),
        "roc": lines(tables["curves"], "false_positive_rate", "recall"),
        "precision_recall": lines(tables["curves"], "recall", "precision"),
    }
