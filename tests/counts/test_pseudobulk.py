import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import rnaseqmht as mht
from rnaseqmht.counts import pseudobulk as module
from rnaseqmht.counts import sums

BY = ["donor", "cell_type"]


def make_cells(n=60, seed=0):
    rng = np.random.default_rng(seed)
    donor = rng.choice(["d1", "d2", "d3"], n)
    obs = pd.DataFrame(
        {
            "donor": pd.Categorical(donor, ["d1", "d2", "d3", "unused"]),
            "cell_type": rng.choice(["B", "T"], n),
            "age": pd.Series(donor).map({"d1": 30.0, "d2": 41.0}).to_numpy(),
            "umap": rng.normal(size=n),
        },
        [f"c{i}" for i in range(n)],
    )
    counts = rng.poisson(0.7, (n, 9)).astype(np.float32)
    counts[n // 2] = counts[:, 4] = 0
    return anndata.AnnData(counts, obs=obs, var=pd.DataFrame({"symbol": list("ABCDEFGHI")}, list("abcdefghi")))


def expected(cells):
    return cells.to_df().groupby([cells.obs[name] for name in BY], observed=True).sum().to_numpy()


@pytest.mark.parametrize("kind", [np.array, sparse.csr_matrix, sparse.csc_matrix, sparse.csr_array])
@pytest.mark.parametrize("place", ["memory", "view", "backed", "h5ad", "zarr", "lazy", "dask"])
def test_every_storage_gives_the_same_sums(kind, place, tmp_path, monkeypatch):
    monkeypatch.setattr(sums, "_BLOCK", 27)
    cells = make_cells()
    cells.X = kind(cells.X)
    source = cells = cells[5:] if place == "view" else cells
    if place == "zarr":
        cells.write_zarr(source := tmp_path / "cells.zarr")
    elif place in ("backed", "h5ad"):
        cells.write_h5ad(source := tmp_path / "cells.h5ad")
        source = anndata.read_h5ad(source, backed="r") if place == "backed" else source
    elif place == "lazy":
        pytest.importorskip("xarray")
        cells.write_h5ad(tmp_path / "cells.h5ad")
        source = anndata.experimental.read_lazy(tmp_path / "cells.h5ad")
    elif place == "dask":
        blocks = pytest.importorskip("dask.array").from_array(make_cells().X, chunks=(25, 4)).map_blocks(kind)
        source = anndata.AnnData(blocks, obs=cells.obs)
    assert (expected(cells) == mht.pseudobulk(source, BY, n_jobs=3).X).all()


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_matrix])
def test_faults_beyond_the_first_cells_are_refused(kind):
    cells = make_cells(300)
    cells.X[-1, -1] = np.nan
    cells.X = kind(cells.X)
    with pytest.raises(mht.InputError, match="missing"):
        mht.pseudobulk(cells, BY)
    cells.X.indices[-1] = 10**6
    with pytest.raises(mht.InputError, match="damaged"):
        sums.sum_by_sample(cells.X, np.zeros(300, int), 1, module.Workers(1))


@given(st.integers(1, 80), st.integers(0, 99))
def test_no_read_or_cell_is_lost_in_any_order(n, seed):
    cells = make_cells(n, seed)
    cells.X = sparse.csr_matrix(cells.X)
    samples, reversed_ = mht.pseudobulk(cells, BY), mht.pseudobulk(cells[::-1], BY)
    assert samples.X.sum() == cells.X.sum() and samples.obs["n_cells"].sum() == n
    assert samples.to_df().equals(reversed_.to_df())


def test_constant_columns_are_kept(tmp_path):
    samples = mht.pseudobulk(make_cells(), BY)
    assert list(samples.obs.columns) == ["donor", "cell_type", "age", "n_cells"]
    assert samples.obs.loc["d2_T", "age"] == 41 and np.isnan(samples.obs.loc["d3_B", "age"])
    assert list(samples.obs["donor"].cat.categories) == ["d1", "d2", "d3"] and "symbol" in samples.var
    samples.write_h5ad(tmp_path / "samples.h5ad")


def test_sums_pass_what_float32_can_count():
    obs = pd.DataFrame({"donor": "a"}, ["1", "2"])
    for kind in (np.array, sparse.csr_matrix):
        assert mht.pseudobulk(anndata.AnnData(kind(np.float32([[2**24], [1]])), obs=obs), "donor").X == 2**24 + 1


def test_labels_that_join_to_one_name_stay_apart():
    obs = pd.DataFrame({"a": ["x_y", "x"], "b": ["z", "y_z"]}, ["1", "2"])
    assert mht.pseudobulk(anndata.AnnData(np.eye(2), obs=obs), ["a", "b"]).obs_names.nunique() == 2


def test_small_samples_are_left_out_on_request():
    cells = make_cells()
    sizes = mht.pseudobulk(cells, BY).obs["n_cells"]
    samples = mht.pseudobulk(cells, BY, min_cells=sizes.min() + 1)
    assert list(samples.obs_names) == list(sizes.index[sizes > sizes.min()])
    assert "Left out" in samples.uns["rnaseqmht_read"][1]


@pytest.mark.parametrize("kind", [np.array, sparse.csr_matrix, sparse.csc_matrix])
def test_logged_cells_are_refused_and_the_layer_is_named(kind, tmp_path):
    cells = make_cells()
    right = expected(cells)
    cells.layers["counts"], cells.X = kind(cells.X), kind(np.log1p(cells.X))
    cells.write_h5ad(path := tmp_path / "cells.h5ad")
    for source in (cells, path):
        with pytest.raises(mht.InputError, match=r"log-transformed.*layer='counts'"):
            mht.pseudobulk(source, BY)
        assert (right == mht.pseudobulk(source, BY, layer="counts").X).all()


@pytest.mark.parametrize(
    ("by", "options", "message"),
    [
        ("donr", {}, "Did you mean 'donor'"),
        ("age", {}, "cells have no age"),
        ([], {}, "columns that define a sample"),
        (BY, {"layer": "raw"}, "no layer 'raw'"),
        (BY, {"min_cells": 99}, "No sample has 99 cells"),
    ],
)
def test_bad_input(by, options, message):
    with pytest.raises(mht.InputError, match=message):
        mht.pseudobulk(make_cells(), by, **options)


def test_too_many_samples_are_refused_before_summing(monkeypatch):
    monkeypatch.setattr(module, "MAX_ENTRIES", 100)
    with pytest.raises(mht.InputError, match="makes 60 samples"):
        mht.pseudobulk(make_cells(), "umap")
