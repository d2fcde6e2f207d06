"""R's scale, poly, bs and ns, and mgcv's cr. Each learns its means or knots on the first call, into `state`."""

from typing import Any

import numpy as np


def scale(x: np.ndarray, state: dict, center: bool | float = True, scale: bool | float = True) -> np.ndarray:
    centred = x - state.setdefault("center", np.mean(x) if center is True else float(center))
    if "scale" not in state:
        spread = np.sqrt(np.sum(centred**2) / (np.size(x) - 1))
        state["scale"] = spread if scale is True else 1.0 if scale is False else scale
    return centred / state["scale"]


def poly(x: np.ndarray, state: dict, degree: int = 1, raw: bool = False) -> np.ndarray:
    return x[:, None] ** np.arange(1, degree + 1) if raw else _from_formulaic("poly", x, state, degree=degree)


def bs(x: np.ndarray, state: dict, **options: Any) -> np.ndarray:
    return _from_formulaic("bs", x, state, **options)


def cr(x: np.ndarray, state: dict, **options: Any) -> np.ndarray:
    return _from_formulaic("cr", x, state, constraints="center", **options)  # or it would span the intercept


def ns(x: np.ndarray, state: dict, df: int = 1, knots: list[float] | None = None) -> np.ndarray:
    """The natural cubic splines that are 1 at one knot and 0 at the others. Like R's, all are 0 at the lowest value."""
    from scipy.interpolate import CubicSpline

    if not state:
        inner = np.quantile(x, np.arange(1, df) / df) if knots is None else knots
        state["knots"] = np.r_[x.min(), inner, x.max()]
        if (np.diff(state["knots"]) <= 0).any():
            raise ValueError("its knots must differ and lie inside the values. Lower df, or give knots=c(...).")
    return CubicSpline(state["knots"], np.eye(len(state["knots"]))[:, 1:], bc_type="natural")(x)


def _from_formulaic(name: str, x: np.ndarray, state: dict, **options: Any) -> np.ndarray:
    from formulaic.transforms import TRANSFORMS

    transform: Any = TRANSFORMS[name]
    value = transform(x, **options, _state=state)
    if isinstance(value, dict):
        return np.column_stack([value[key] for key in value if key != 0])  # column 0 is the spline's intercept
    return np.asarray(value)
