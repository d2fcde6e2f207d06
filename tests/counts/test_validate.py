import anndata
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse

from rnaseqmht import InputError
from rnaseqmht.counts.validate import read_matrix

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(RNG.lognormal(4, 2, 800) * RNG.uniform(0.5, 2, (6, 1)))
CPM = 1e6 * COUNTS / COUNTS.sum(axis=1, keepdims=True)


def with_value(value):
    counts = COUNTS.astype(float)
    counts[2, 5] = value
    return counts


@pytest.mark.parametrize(
    "store", [np.asarray, np.asfortranarray, sparse.csr_matrix, sparse.csc_matrix, sparse.csr_array]
)
@pytest.mark.parametrize("dtype", ["int64", "uint32", "float32"])
def test_every_storage_gives_the_same_counts(store, dtype):
    adata = AnnData(store(COUNTS.astype(dtype)))
    assert type(read_matrix(adata[1:4, ::2])) is np.ndarray
    np.testing.assert_array_equal(read_matrix(adata), COUNTS)
    np.testing.assert_array_equal(read_matrix(adata[1:4, ::2]), COUNTS[1:4, ::2])


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_backed_files(store, tmp_path):
    AnnData(store(COUNTS)).write_h5ad(tmp_path / "counts.h5ad")
    adata = anndata.read_h5ad(tmp_path / "counts.h5ad", backed="r")
    np.testing.assert_array_equal(read_matrix(adata), COUNTS)
    np.testing.assert_array_equal(read_matrix(adata[[1, 3]]), COUNTS[[1, 3]])


@pytest.mark.parametrize(
    "counts",
    [
        COUNTS * 2**33,
        COUNTS * 0.97,
        COUNTS + 0.5,
        COUNTS * RNG.uniform(0.8, 1.2, COUNTS.shape),
        np.round(COUNTS * RNG.uniform(0.8, 1.2, COUNTS.shape), 2),
        COUNTS[:, :3],
        RNG.poisson(0.3, (300, 20)) + np.eye(20, dtype=int)[0],
        RNG.poisson(0.3, (24, 2000)),
    ],
    ids=["huge", "scaled alike", "halves", "estimated", "two decimals", "three genes", "few rare genes", "shallow"],
)
def test_counts_pass_without_a_copy(counts):
    assert np.shares_memory(read_matrix(AnnData(counts)), counts)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.log1p(COUNTS), "log-transformed"),
        (np.log2(CPM + 1).astype("float32"), "log-transformed"),
        ((COUNTS - COUNTS.mean(axis=0)) / 10, "negative"),
        (CPM.astype("float32"), "TPM or CPM"),
        ((CPM * (COUNTS.mean(axis=0) > 20)).round(2), "TPM or CPM"),
        (CPM / 100, "adds up to 10,000"),
        (COUNTS / RNG.uniform(0.5, 2, (6, 1)), "a factor of its own"),
        (COUNTS / RNG.uniform(50, 200, COUNTS.shape), "FPKM"),
        (with_value(np.nan), "NaN.*sample '2', gene '5'"),
        (with_value(np.inf), "infinite.*sample '2', gene '5'"),
        (COUNTS > 0, "type bool"),
    ],
)
def test_other_values_are_refused_with_the_way_to_the_counts(values, cause):
    adata = AnnData(values)
    with pytest.raises(InputError, match=f"{cause}.*Start from the table of counts"):
        read_matrix(adata)
    adata.layers.update(logged=np.log1p(COUNTS), counts=sparse.csr_matrix(COUNTS), length=COUNTS + 200)
    with pytest.raises(InputError, match=r"pass layer='counts'\.$"):
        read_matrix(adata)
    np.testing.assert_array_equal(read_matrix(adata, "counts"), COUNTS)


def test_raw_is_suggested_only_if_it_holds_counts():
    adata = AnnData(np.log1p(COUNTS))
    adata.raw = adata.copy()
    with pytest.raises(InputError, match="Start from"):
        read_matrix(adata)
    adata.raw = AnnData(COUNTS)
    with pytest.raises(InputError, match=r"adata.raw.to_adata\(\)"):
        read_matrix(adata)


def test_layers():
    adata = AnnData(layers={"sum": COUNTS}, shape=COUNTS.shape)
    np.testing.assert_array_equal(read_matrix(adata), COUNTS)
    with pytest.raises(InputError, match="Did you mean 'sum'"):
        read_matrix(adata, "sums")
    with pytest.raises(InputError, match=r"adata.X is empty.*layer='counts'"):
        read_matrix(AnnData(layers={"counts": COUNTS}, shape=COUNTS.shape))


def test_a_sample_with_no_reads_is_named():
    adata = AnnData(COUNTS * (np.arange(6) != 4)[:, None], obs=pd.DataFrame(index=list("abcdef")))
    with pytest.raises(InputError, match="no reads: 'e'"):
        read_matrix(adata)


@pytest.mark.parametrize("shape", [(20_001, 5), (2, 500_001), (10_000, 50_001), (0, 5)])
def test_sizes_are_refused_before_densifying(shape):
    with pytest.raises(InputError, match=r"limit|nothing to analyse"):
        read_matrix(AnnData(sparse.csr_matrix(shape)))


def test_a_table_is_not_an_anndata():
    with pytest.raises(InputError, match="read_counts"):
        read_matrix(pd.DataFrame(COUNTS))


def test_cells_are_refused_unless_marked_as_sums():
    cells = AnnData(sparse.csr_matrix(np.random.default_rng(1).poisson(0.3, (400, 500))))
    with pytest.raises(InputError, match=r"mht.pseudobulk\(cells, by="):
        read_matrix(cells)
    cells.obs["n_cells"] = 3
    assert read_matrix(cells).shape == cells.shape


def test_real_cells_are_refused_and_their_sums_pass(experiment):
    cells = experiment("kang_cells")
    for subset in (cells, cells[cells.obs.cell_type == "FCGR3A+ Monocytes"], cells[:40]):
        with pytest.raises(InputError, match="single cells"):
            read_matrix(subset)
    sums = cells.to_df().groupby([cells.obs[column] for column in cells.obs], observed=True).sum()
    assert len(read_matrix(AnnData(sums.to_numpy()))) == 20


@pytest.mark.parametrize(
    "name", ["tuch", "arab", "yeast48", "pickrell", "cheung", "shock", "fission", "pasilla", "mammary", "seqc"]
)
def test_real_bulk_counts_pass_even_when_thinned(experiment, name):
    counts = read_matrix(experiment(name))
    thinned = np.random.default_rng(0).binomial(counts, 1e4 / counts.sum(axis=1, keepdims=True))
    assert read_matrix(AnnData(thinned.astype("float32"))).shape == counts.shape


@pytest.mark.parametrize(
    ("files", "counts", "tpm"),
    [
        ("salmon/*/quant.sf", "NumReads", "TPM"),
        ("kallisto/*/abundance.tsv", "est_counts", "tpm"),
        ("rsem/*.results", "expected_count", None),
    ],
)
def test_real_estimated_counts_pass_and_their_tpms_do_not(shared, files, counts, tpm):
    tables = [pd.read_csv(path, sep="\t") for path in sorted((shared / "data" / "formats").glob(files))]
    assert len(read_matrix(AnnData(np.array([table[counts] for table in tables])))) == 4
    if tpm:
        with pytest.raises(InputError, match="TPM"):
            read_matrix(AnnData(np.array([table[tpm] for table in tables])))


def test_real_merged_estimates_pass(shared):
    for path in (shared / "data" / "formats" / "nfcore").iterdir():
        counts = pd.read_csv(path, sep="\t").select_dtypes("number").T.to_numpy()
        assert read_matrix(AnnData(counts)).shape == counts.shape
