"""Predicting what the sheet says of each sample from its genes, by a ridge regression on the other samples."""

import numpy as np

RIDGE = 0.05  # times the median eigenvalue; keeps duplicates from making the regression singular
BLOCK = 128  # samples that are compared at once, so that the cost is linear in their number


def precision(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """P, (samples, samples), such that (P x)[i] / P[i, i] is the error in predicting x[i] from the other samples.

    The predictors are `values`, (samples, genes), under a ridge penalty, and the columns of `known`, without one
    (Rasmussen and Williams 2006, section 5.4.2). The error's variance is proportional to 1 / P[i, i].
    """
    rest = complement(known)
    strength, directions = np.linalg.eigh(rest.T @ (values @ values.T) @ rest)
    if not strength.size:
        return np.zeros((len(values), len(values)))
    root = rest @ directions / np.sqrt(strength.clip(0) + RIDGE * np.median(strength.clip(0)) + 1e-6)
    return root @ root.T


def complement(columns: np.ndarray) -> np.ndarray:
    """An orthonormal basis of what the columns do not span."""
    axes, singular, _ = np.linalg.svd(columns, full_matrices=True)
    return axes[:, (singular > 1e-8 * singular[0]).sum() :]


def blocks(order: np.ndarray) -> list[np.ndarray]:
    """The samples, dealt in turn from `order` into as few blocks as hold them."""
    count = -(-len(order) // BLOCK)
    return [order[first::count] for first in range(count)]
