"""Charts as the JSON figures that plotly.js draws."""

import base64
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from rnaseqmht.plots.chart import INK, WIDE_DECADES, Axis, Chart, Grid, Series
from rnaseqmht.plots.labels import place_labels

FRAME = np.array([440.0, 310.0])  # about the size of a chart's plotting area, in pixels
CHARACTER = np.array([7.5, 15.0])
MOST_COLUMN_NAMES = 70


def _text(value: object) -> str:
    """Plotly reads a few HTML tags in any text, and decodes these entities."""
    return escape(str(value), quote=False)


def _numbers(values: np.ndarray) -> dict[str, str]:
    """Plotly's form for typed arrays, which is compact and holds NaN."""
    data = base64.b64encode(values.astype("<f4").tobytes()).decode()
    return {"dtype": "f4", "bdata": data, "shape": ",".join(map(str, values.shape))}


def _coordinates(axis: Axis, values: np.ndarray) -> np.ndarray:
    """Plotly has log axes, but no asinh axis."""
    return axis.position(values) if axis.scale == "asinh" else values


def _span(axis: Axis, values: np.ndarray) -> np.ndarray:
    """The two ends of an axis, as positions."""
    if axis.limits is not None:
        return axis.position(np.array(axis.limits))
    positions = axis.position(values[np.isfinite(values)])
    low, high = (positions.min(), positions.max()) if positions.size else (0, 1)
    return np.array([low, high]) + np.array([-0.07, 0.07]) * (high - low or 1)


def _axis(axis: Axis, span: np.ndarray) -> dict[str, Any]:
    layout = {
        "title": {"text": _text(axis.label), "standoff": 8},
        "range": span.tolist(),
        "automargin": True,
        "zeroline": False,
        "showgrid": False,
        "ticks": "outside",
        "showline": True,
        "linecolor": INK,
    }
    if axis.scale == "log":
        layout |= {"type": "log", "dtick": 1 if np.ptp(span) > 2.5 else "D2", "tickformat": ",~g"}
        if np.ptp(span) > WIDE_DECADES:
            layout |= {
                "dtick": np.ceil(np.ptp(span) / 7),
                "tickformat": None,
                "exponentformat": "power",
                "minexponent": 0,
            }
    if axis.ticks is not None:
        places = _coordinates(axis, np.array(list(axis.ticks), dtype=float))
        layout |= {"tickvals": places.tolist(), "ticktext": list(map(_text, axis.ticks.values()))}
    return layout


def _trace(series: Series, chart: Chart, pixels: np.ndarray) -> dict[str, Any]:
    # Of genes that fall on the same spot only the best ranked is drawn, which keeps the page quick without WebGL.
    crowded = series.kind == "genes"
    kept = ~pd.DataFrame(pixels // 1.5).duplicated().to_numpy() if crowded else slice(None)
    trace = {
        "meta": series.kind,
        "x": _numbers(_coordinates(chart.x, series.x[kept])),
        "y": _numbers(_coordinates(chart.y, series.y[kept])),
        "yaxis": "y2" if series.on_right else "y",
        "name": _text(series.legend),
        "showlegend": series.legend is not None,
    }
    if series.rows is None:
        line = {"color": series.colour, "width": 2.5 if series.kind == "line" else 1}
        return trace | {"mode": "lines", "line": line, "hoverinfo": "skip"}
    style = {"opacity": 0.75} if series.kind == "genes" else {"line": {"color": "#fff", "width": 1}}
    marker = {"color": series.colour, "symbol": series.shape, "size": 1.45 * series.size, **style}
    return trace | {"mode": "markers", "marker": marker, "hoverinfo": "text", "customdata": series.rows[kept].tolist()}


def chart_figure(chart: Chart) -> dict[str, Any]:
    on_left = [series for series in chart.series if not series.on_right]
    x_span = _span(chart.x, np.concatenate([series.x for series in chart.series]))
    y_span = _span(chart.y, np.concatenate([series.y for series in on_left]))

    def pixels(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore"):
            positions = np.column_stack([chart.x.position(x), chart.y.position(y)])
        return (positions - [x_span[0], y_span[0]]) / [np.ptp(x_span), np.ptp(y_span)] * FRAME

    x, y = np.array([(label.x, label.y) for label in chart.labels]).reshape(-1, 2).T
    sizes = np.array([(len(label.text), 1) for label in chart.labels]).reshape(-1, 2) * CHARACTER
    offsets = place_labels(pixels(x, y), sizes, FRAME)
    style = {"arrowhead": 0, "arrowwidth": 0.6, "standoff": 3, "borderpad": 0, "font": {"size": 11}, "bgcolor": "#fffc"}
    # Plotly places annotations on a log axis by the logarithm, and counts their offsets downwards.
    annotations = [
        {"text": _text(label.text), "x": at_x, "y": at_y, "ax": right, "ay": -up, **style}
        for label, at_x, at_y, (right, up) in zip(
            chart.labels, chart.x.position(x), chart.y.position(y), offsets, strict=True
        )
        if np.isfinite(right)
    ]
    legend = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "itemsizing": "constant"}
    layout = {
        "xaxis": _axis(chart.x, x_span),
        "yaxis": _axis(chart.y, y_span),
        "annotations": annotations,
        "showlegend": any(series.legend for series in chart.series),
        "legend": legend | {"title": {"text": _text(chart.legend_title), "font": {"size": 12}}},
    }
    if chart.right is not None:
        right_axis = _axis(chart.right, _span(chart.right, np.empty(0)))
        layout["yaxis2"] = right_axis | {"overlaying": "y", "side": "right", "tickmode": "auto"}
    return {"data": [_trace(series, chart, pixels(series.x, series.y)) for series in chart.series], "layout": layout}


def grid_figure(grid: Grid) -> dict[str, Any]:
    trace = {
        "type": "heatmap",
        "z": _numbers(grid.values),
        "zmin": grid.limits[0],
        "zmax": grid.limits[1],
        "colorscale": [[i / (len(grid.colours) - 1), colour] for i, colour in enumerate(grid.colours)],
        "colorbar": {"title": {"text": grid.label, "side": "right"}, "thickness": 12, "outlinewidth": 0},
        "hovertemplate": "%{y}, %{x}: %{z:.2f}<extra></extra>",
    }

    def names(labels: Any) -> dict[str, Any]:
        ticks = {"tickvals": list(range(len(labels))), "ticktext": list(map(_text, labels)), "tickfont": {"size": 11}}
        return ticks | {"automargin": True, "ticks": "", "ticklabelstandoff": 4, "showgrid": False, "zeroline": False}

    ends = np.cumsum([size for _, size in grid.groups]) - 0.5
    heading = {"y": 1, "yref": "paper", "yanchor": "bottom", "showarrow": False}
    gap = {"type": "line", "y0": 0, "y1": 1, "yref": "paper", "line": {"color": "#fff", "width": 3}}
    layout = {
        "height": max(280, 130 + 16 * len(grid.rows)),
        "xaxis": names(grid.columns) | {"showticklabels": len(grid.columns) <= MOST_COLUMN_NAMES},
        "yaxis": names(grid.rows) | {"autorange": "reversed"},
        "annotations": [
            {"text": _text(name), "x": end - size / 2, **heading}
            for (name, size), end in zip(grid.groups, ends, strict=True)
        ],
        "shapes": [{"x0": end, "x1": end, **gap} for end in ends[:-1]],
    }
    return {"data": [trace], "layout": layout}
