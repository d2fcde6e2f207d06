"""The matrix of relative evidence of Conejo Villalobos (2021), equations 2.9 and 2.10."""

import numpy as np
from numpy.typing import ArrayLike

from rnaseqmht.errors import InputError, unknown
from rnaseqmht.multitest.inputs import as_pvalues, check_memory
from rnaseqmht.multitest.sequence import sellke_log_bf

VARIANTS = ("full", "diagonal", "off_diagonal", "upper", "unsorted")


def relative_evidence(pvalues: ArrayLike, *, variant: str = "full", scaled: bool = True) -> np.ndarray:
    """The quotients of the lower-bound Bayes factors of every pair of tests, as an image.

    Parameters
    ----------
    pvalues
        The m p-values of one problem, none missing. The matrix must fit in free memory.
    variant
        ``"full"``; ``"off_diagonal"`` and ``"upper"``, which keep only those entries; ``"diagonal"``, which holds the
        bounds themselves on its diagonal; or ``"unsorted"``, which keeps the order of the input.
    scaled
        Divide by the largest quotient (equation 2.10) rather than leave the quotients as they are (2.9).

    Returns
    -------
    numpy.ndarray
        m x m. Entry (i, j) is ``b[j] / b[i]``, where b is `lower_bound_bf` of the p-values in ascending order.

    Examples
    --------
    >>> import rnaseqmht as mht
    >>> mht.relative_evidence([0.5, 0.01, 0.05]).round(2).tolist()
    [[0.13, 0.41, 1.0], [0.04, 0.13, 0.31], [0.02, 0.05, 0.13]]
    """
    if variant not in VARIANTS:
        raise unknown("variant", variant, VARIANTS)
    values = as_pvalues(pvalues)
    if not len(values) or np.isnan(values).any():
        raise InputError("The matrix needs at least one p-value, and none missing. Drop the missing ones first.")
    check_memory(16 * len(values) ** 2, f"The matrix of {len(values):,} tests", "Use w_sequence, which is linear.")
    return quotients(sellke_log_bf(values if variant == "unsorted" else np.sort(values)), variant, scaled=scaled)


def quotients(log_bf: np.ndarray, variant: str, *, scaled: bool = True) -> np.ndarray:
    """Matrices (... x m x m) from log Bayes factors (... x m), which are minus the logs of the thesis's bounds."""
    log_largest = np.ptp(log_bf, axis=-1)[..., None, None] if scaled else 0.0
    diagonal = np.eye(log_bf.shape[-1], dtype=bool)
    if variant == "diagonal":
        return np.exp(-log_bf[..., None] - log_largest) * diagonal
    matrix = log_bf[..., :, None] - log_largest - log_bf[..., None, :]
    np.exp(matrix, out=matrix)
    if variant in ("off_diagonal", "upper"):
        np.copyto(matrix, 0, where=diagonal if variant == "off_diagonal" else np.tri(len(diagonal), dtype=bool))
    return matrix
