"""Time and peak memory of pseudobulk from a file, against scanpy.get.aggregate on cells already in memory.

python benchmarks/pseudobulk.py [--cells 1000000] [--genes-a-cell 500]

Each contender runs in its own process, once to warm up and then three times; the best time is shown.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
from scipy import sparse

import rnaseqmht as mht

GENES, DONORS, CELL_TYPES = 20_000, 40, 10
BY = ["donor", "cell_type"]


def write_cells(path: Path, n_cells: int, genes_a_cell: int) -> None:
    """Cells in the order of their donors, with cell types mixed, as in a merged study."""
    rng = np.random.default_rng(0)
    labels = {"donor": np.arange(n_cells) * DONORS // n_cells, "cell_type": rng.integers(CELL_TYPES, size=n_cells)}
    obs = pd.DataFrame(labels, [f"cell{i}" for i in range(n_cells)]).astype(str).astype("category")
    anndata.AnnData(obs=obs, var=pd.DataFrame(index=[f"gene{i}" for i in range(GENES)])).write_h5ad(path)
    stride = GENES // genes_a_cell
    with h5py.File(path, "a") as file:
        for start in range(0, n_cells, 10_000):
            shape = (min(10_000, n_cells - start), genes_a_cell)
            genes = (rng.integers(stride, size=shape) + np.arange(genes_a_cell) * stride).astype(np.int32)
            counts = rng.integers(1, 5, shape).astype(np.float32)
            starts = np.arange(shape[0] + 1) * genes_a_cell
            block = sparse.csr_matrix((counts.ravel(), genes.ravel(), starts), shape=(shape[0], GENES))
            if start:
                anndata.io.sparse_dataset(file["X"]).append(block)
            else:
                anndata.io.write_elem(file, "X", block)


def measure(contender: str, path: Path) -> dict[str, float]:
    if contender == "pseudobulk, from a path":
        cells = path
    else:
        cells = anndata.read_h5ad(path, backed="r" if contender.endswith("backed") else None)
    seconds, cpu_seconds = [], []
    for _ in range(4):
        start, cpu_start = time.perf_counter(), time.process_time()
        if contender.startswith("scanpy"):
            import scanpy

            sums = scanpy.get.aggregate(cells, BY, "sum").layers["sum"]
        else:
            sums = mht.pseudobulk(cells, BY).X
        seconds.append(time.perf_counter() - start)
        cpu_seconds.append(time.process_time() - cpu_start)
    return {
        "seconds": min(seconds[1:]),
        "CPU seconds": min(cpu_seconds[1:]),
        "peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,  # Linux reports KiB
        "total count": int(sums.sum(dtype=float)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=1_000_000)
    parser.add_argument("--genes-a-cell", type=int, default=500)
    options = parser.parse_args()
    contenders = ["pseudobulk, backed", "pseudobulk, from a path", "pseudobulk, in memory", "scanpy, in memory"]
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        path = Path(folder) / "cells.h5ad"
        pool.submit(write_cells, path, options.cells, options.genes_a_cell).result()
        print(f"{options.cells:,} cells, {path.stat().st_size / 1e9:.1f} GB, scanpy {version('scanpy')}")
        results = [pool.submit(measure, contender, path).result() for contender in contenders]
    print(pd.DataFrame(results, contenders).round(2).to_string())


if __name__ == "__main__":
    main()
