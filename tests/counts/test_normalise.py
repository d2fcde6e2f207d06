import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from rnaseqmht.counts.normalise import (
    ascending,
    enough_reads,
    log_size_factors,
    lots,
    representative_genes,
    samples_needed,
)

LOG_SIZE = np.array([-1.5, -0.5, 0, 0.2, 0.6, 1.2])


def counts(depth=5.0, n_genes=3000):
    rng = np.random.default_rng(0)
    return rng.poisson(np.exp(rng.normal(depth, 1, n_genes) + LOG_SIZE[:, None] + rng.normal(0, 0.2, (6, n_genes))))


@pytest.mark.parametrize("depth", [0, 5, 22])
def test_size_factors_are_recovered_at_any_depth(depth):
    assert log_size_factors(counts(depth)) == pytest.approx(LOG_SIZE, abs=0.07)


def test_a_few_huge_genes_have_no_pull():
    skewed = counts()
    skewed[0, :10] *= 10_000
    assert log_size_factors(skewed) == pytest.approx(LOG_SIZE, abs=0.03)


@given(arrays(np.int64, array_shapes(min_dims=2, max_dims=2, min_side=2), elements=st.integers(0, 10**12)))
def test_size_factors_are_finite_and_follow_their_samples(values):
    values[:, 0] += 1
    logs = log_size_factors(values)
    assert np.isfinite(logs).all() and logs.mean() == pytest.approx(0, abs=1e-9)
    assert log_size_factors(values[::-1, ::-1])[::-1] == pytest.approx(logs, abs=1e-6)


def test_tied_genes_are_ordered_by_their_counts_alone():
    values = counts(depth=0, n_genes=500)
    first, second = (table[:, ascending(table, table.sum(axis=0))] for table in (values, values[::-1, ::-1]))
    assert (first == second[::-1]).all() and (np.diff(first.sum(axis=0)) >= 0).all()


def test_representative_genes_are_distinct_and_expressed():
    values = np.c_[np.zeros((6, 1000), int), counts(n_genes=6000)]
    chosen = representative_genes(values)
    assert len(set(chosen)) == len(chosen) < 6000 and values[:, chosen].mean(axis=0).min() >= 5


def test_lots_are_even_and_depend_on_a_genes_own_counts_alone():
    values = counts()
    assert (lots(values[::-1, 1:].astype(np.float32)) == lots(values)[1:]).all()
    assert np.histogram(lots(values) / 2.0**64, 4, (0, 1))[0] == pytest.approx([750] * 4, rel=0.12)


@pytest.mark.parametrize(("smallest", "needed"), [(1, 2), (3, 2), (4, 3), (10, 6), (30, 6)])
def test_a_gene_is_tested_if_most_of_the_smallest_group_could_express_it(smallest, needed):
    assert samples_needed(np.c_[np.ones(70), np.arange(70) < smallest]) == needed


def test_reads_are_counted_at_the_median_depth_in_any_samples():
    genes = np.array([[9, 9, 9, 0, 0, 0, 0, 0], [0, 0, 9, 9, 0, 0, 0, 9], [999, 999, 0, 0, 0, 0, 0, 0], [4] * 8]).T
    assert enough_reads(genes, np.zeros(8), 3).tolist() == [True, True, False, False]
    assert not enough_reads(genes, np.log([10] + [1] * 7), 3)[0]
