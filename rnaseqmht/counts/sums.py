"""A matrix of cells by genes, wherever it is stored, a block at a time: its first rows, and its sums by sample."""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import Any

import numpy as np
from scipy import sparse

from rnaseqmht.counts.validate import dense
from rnaseqmht.errors import InputError
from rnaseqmht.parallel import Workers

_BLOCK = 2**22  # values read at a time; a read from a compressed file inflates whole chunks, so it should span many


def first_cells(matrix: Any, n: int) -> np.ndarray:
    if sparse.issparse(matrix) or getattr(matrix, "format", None) != "csc":
        return dense(matrix[:n])
    # On disk and stored by gene, where a slice of cells would load them all.
    return np.hstack([block[:n].toarray() for _, _, block in _blocks(matrix)])


def sum_by_sample(matrix: Any, sample_of: np.ndarray, n_samples: int, workers: Workers) -> np.ndarray:
    """Sums in float64, since float32 stops counting at 17 million."""
    sums = np.zeros((n_samples, matrix.shape[1]))
    for cells, genes, block in _blocks(matrix):
        if sparse.issparse(block):
            _add_sparse(block, sample_of[cells], sums[:, genes], workers)
        else:
            present, row = np.unique(sample_of[cells], return_inverse=True)
            members = sparse.csr_array((np.ones(len(row)), (row, np.arange(len(row)))))
            sums[present, genes] += members @ np.asarray(block)
    return sums


def _blocks(matrix: Any) -> Iterator[tuple[slice, slice, Any]]:
    """Some cells, some genes, and their counts in memory."""
    n_cells, n_genes = matrix.shape
    everything = slice(None)
    if sparse.issparse(matrix):
        yield everything, everything, matrix
    elif hasattr(matrix, "compute"):  # dask
        spans = (enumerate(pairwise(np.cumsum([0, *sizes]))) for sizes in matrix.chunks)
        for (i, cells), (j, genes) in product(*spans):
            yield slice(*cells), slice(*genes), matrix.blocks[i, j].compute()
    elif hasattr(matrix, "group"):  # sparse, on disk
        indptr, indices, data = matrix.group["indptr"][:], matrix.group["indices"], matrix.group["data"]
        starts = np.unique(indptr[:-1] // _BLOCK, return_index=True)[1].tolist()
        for start, stop in pairwise([*starts, len(indptr) - 1]):
            part = slice(int(indptr[start]), int(indptr[stop]))
            arrays = data[part], indices[part], indptr[start : stop + 1] - indptr[start]
            if matrix.format == "csr":
                yield slice(start, stop), everything, sparse.csr_matrix(arrays, (stop - start, n_genes))
            else:
                yield everything, slice(start, stop), sparse.csc_matrix(arrays, (n_cells, stop - start))
    else:
        step = max(_BLOCK // n_genes, 1)
        for start in range(0, n_cells, step):
            yield slice(start, start + step), everything, matrix[start : start + step]


def _add_sparse(block: Any, sample_of: np.ndarray, sums: np.ndarray, workers: Workers) -> None:
    """Each thread takes its own samples or its own genes, so no two add to one sum."""
    from rnaseqmht.counts.kernels import add_cells, add_genes

    block = block if block.format in ("csr", "csc") else block.tocsr()
    if block.format == "csr":
        kernel, order = add_cells, np.argsort(sample_of, kind="stable")
        shares = np.linspace(0, len(order), workers.n_jobs, endpoint=False).astype(int)[1:]
        parts = np.split(order, np.searchsorted(sample_of[order], sample_of[order[shares]]))
    else:
        kernel, parts = add_genes, np.array_split(np.arange(block.shape[1]), workers.n_jobs)
    indptr, indices = (array.view(f"u{array.itemsize}") for array in (block.indptr, block.indices))
    data = block.data if block.data.dtype.isnative and block.data.dtype != np.float16 else block.data.astype(float)
    tasks = [(indptr, indices, data, part, sample_of.astype(np.uint32), sums) for part in parts]
    if indptr.max() > len(data) or not all(workers.map(kernel, tasks, len(tasks))):
        raise InputError("The sparse matrix of counts is damaged: it has positions outside its shape.")
