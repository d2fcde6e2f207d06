"""Compiled sums of a sparse matrix of cells by genes into `sums`, which is samples by genes.

`indptr`, `indices` and `data` are those of a CSR or CSC matrix. The first two are unsigned, which spares numba a test
for negative positions at each step. Both kernels return False at a position outside the matrix.
"""

import numpy as np

from rnaseqmht.jit import jit


@jit
def add_cells(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    cells: np.ndarray,
    sample_of: np.ndarray,
    sums: np.ndarray,
) -> bool:
    """sums[sample_of[c], g] += X[c, g] for each of `cells`, from CSR."""
    for cell in cells:
        row = sums[sample_of[cell]]
        for k in range(indptr[cell], indptr[cell + 1]):
            if indices[k] >= len(row):
                return False
            row[indices[k]] += data[k]
    return True


@jit
def add_genes(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    genes: np.ndarray,
    sample_of: np.ndarray,
    sums: np.ndarray,
) -> bool:
    """sums[sample_of[c], g] += X[c, g] for each of `genes`, from CSC."""
    for gene in genes:
        column = sums[:, gene]
        for k in range(indptr[gene], indptr[gene + 1]):
            if indices[k] >= len(sample_of):
                return False
            column[sample_of[indices[k]]] += data[k]
    return True
