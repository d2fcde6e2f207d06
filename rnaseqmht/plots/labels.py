"""Placing labels near their points so that none touch."""

import numpy as np

MARGIN = 2.0
DISTANCES = (5.0, 12.0, 22.0, 34.0, 48.0, 64.0)
DIRECTIONS = np.array([(1, 0), (-1, 0), (0, 1), (1, 1), (-1, 1), (1, -1), (-1, -1), (0, -1)])
ALONG_LEADER = np.linspace(0.1, 1, 10)[:, None]


def place_labels(points: np.ndarray, sizes: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """The offset of each label's centre from its point; NaN where there is no room. Earlier labels choose first.

    `points` and `sizes` are (labels, 2) and `frame` is (width, height), all in points or pixels. A label stays
    inside the frame and off the labelled points, and neither it nor its leader line touches another label.
    """
    offsets = np.full(points.shape, np.nan)
    centres, halves = points, np.zeros(points.shape)  # the boxes to avoid
    for i, (point, half) in enumerate(zip(points, sizes / 2, strict=True)):
        places = point + np.concatenate([DIRECTIONS * (half + distance) for distance in DISTANCES])
        inside = ((places >= half) & (places <= frame - half)).all(axis=1)
        touches = (np.abs(places[:, None] - centres) < half + halves + MARGIN).all(axis=2).any(axis=1)
        leaders = point + ALONG_LEADER * (places - point)[:, None]
        crosses = (np.abs(leaders[:, :, None] - centres) < halves).all(axis=3).any(axis=(1, 2))
        if (free := np.flatnonzero(inside & ~touches & ~crosses)).size:
            offsets[i] = places[free[0]] - point
            centres = np.vstack([centres, places[free[0]], leaders[free[0]]])
            halves = np.vstack([halves, half, np.zeros((len(ALONG_LEADER), 2))])
    return offsets
