"""Inverse covariances across samples that are applied without being formed, so that cost is linear in samples."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from rnaseqmht.design.terms import RandomTerm

_TYPICAL_RHO = 0.7
_LAGS = 40  # of an AR(1) series; the rest have all but died away
_CHUNK = 1000
_FEW_LEVELS = 100  # up to which dense arrays beat the overhead of sparse ones

Root: TypeAlias = sparse.csr_array | np.ndarray


def term_roots(random: tuple[RandomTerm, ...]) -> list[Root]:
    """For each term Z, (samples, levels), such that Z Z' is its covariance at unit variance and a typical rho."""
    few = sum(term.n_levels for term in random) <= _FEW_LEVELS
    return [_root(term).toarray() if few else _root(term) for term in random]


def _root(term: RandomTerm) -> sparse.csr_array:
    n = len(term.level)
    root = sparse.csr_array((term.value, (np.arange(n), term.level)), shape=(n, term.n_levels))
    if term.gap is None:
        return root
    correlation = _TYPICAL_RHO**term.gap
    bands = [np.sqrt(1 - correlation**2)]
    while len(bands) < min(_LAGS, term.n_levels) and bands[-1].any():
        bands.append(bands[-1][:-1] * correlation[len(bands) :])
    return root @ sparse.diags_array(bands, offsets=-np.arange(len(bands))).tocsr()


@dataclass(frozen=True)
class Precision:
    """(D + Z Z')^-1 - R R', for a diagonal D, a sparse Z and a thin R."""

    diagonal: np.ndarray
    scaled: sparse.csr_array | None  # D^-1 Z
    inner: sparse.csc_array | None  # I + Z' D^-1 Z
    removed: np.ndarray

    @classmethod
    def of(cls, diagonal: np.ndarray, roots: list[Root], variances: np.ndarray) -> Self:
        """The inverse of diag(diagonal) + sum_t variances_t Z_t Z_t'."""
        none = np.empty((len(diagonal), 0))
        if not any(map(sparse.issparse, roots)):
            levels = np.repeat(variances, [z.shape[1] for z in roots])
            return cls(diagonal, None, None, none).allowing(np.hstack([none, *roots]), levels)
        root = sparse.hstack([np.sqrt(v) * z for v, z in zip(variances, roots, strict=True)], format="csr")
        scaled = root.copy()
        scaled.data /= diagonal.repeat(np.diff(root.indptr))
        inner = (root.T @ scaled + sparse.eye_array(root.shape[1], format="csc")).tocsc()
        return cls(diagonal, scaled, inner, none)

    def __matmul__(self, matrix: np.ndarray) -> np.ndarray:
        result = matrix / self.diagonal[:, None]
        if self.scaled is not None and matrix.size:
            result -= self.scaled @ splu(self.inner, permc_spec="MMD_AT_PLUS_A").solve(self.scaled.T @ matrix)
        if self.removed.size:
            result -= self.removed @ (self.removed.T @ matrix)
        return result

    def allowing(self, columns: np.ndarray, variances: np.ndarray | float = np.inf) -> Self:
        """With these columns' effects added. At infinite variance, y'Py is a generalised residual sum of squares."""
        if not columns.size:
            return self
        weighted = self @ columns
        root = np.linalg.cholesky(columns.T @ weighted + np.eye(columns.shape[1]) / variances)
        return replace(self, removed=np.c_[self.removed, np.linalg.solve(root, weighted.T).T])

    def quadratic(self) -> np.ndarray:
        """The diagonal of P."""
        if self.scaled is None:
            return 1 / self.diagonal - (self.removed**2).sum(axis=1)
        chunks = _dense_chunks(sparse.eye_array(len(self.diagonal), format="csr"))
        return np.concatenate([np.einsum("sc,sc->c", chunk, self @ chunk) for chunk in chunks])

    def overlaps(self, roots: list[Root], variances: np.ndarray, rank: int) -> np.ndarray:
        """tr(P K_s P K_t) for K_0 = D and K_t = variances_t Z_t Z_t', where P has this `rank` and inverts their sum."""
        traces = np.zeros((1 + len(roots),) * 2)
        for t, root in enumerate(roots):
            for dual in (self @ chunk for chunk in _dense_chunks(root)):
                sums = [(self.diagonal @ dual**2).sum(), *(variances * [((z.T @ dual) ** 2).sum() for z in roots])]
                traces[1 + t] += variances[t] * np.array(sums)
        traces[0, 1:] = traces[1:, 0]
        traces[0, 0] = max(rank - traces.sum(), 0.0)
        return traces


def _dense_chunks(root: Root) -> Iterator[np.ndarray]:
    for first in range(0, root.shape[1], _CHUNK):
        chunk = root[:, first : first + _CHUNK]
        yield chunk if isinstance(chunk, np.ndarray) else chunk.toarray()
