import numpy as np
from scipy import stats

from rnaseqmht.simulate.normal import diets, two_normal_groups


def test_only_the_alternatives_get_the_mean_and_spread():
    data = two_normal_groups(np.random.default_rng(0), m=2000, mean=2, sd=(3, 2))
    assert data.truth.sum() == 200
    found = [
        (group[:, part].mean(), group[:, part].std())
        for part in (~data.truth, data.truth)
        for group in (data.x, data.y)
    ]
    np.testing.assert_allclose(found, [(0, 1), (0, 1), (0, 3), (2, 2)], atol=0.15)


def test_block_correlations_are_uniform_over_valid_matrices():
    x = two_normal_groups(np.random.default_rng(0), m=2500, null_share=1, n=1000, block=5).x
    np.testing.assert_allclose(x.var(axis=0).mean(), 1, atol=0.01)
    # Under that distribution, every correlation of a d x d matrix is Beta(d/2, d/2) on (-1, 1).
    for first, second in [(0, 1), (2, 4)]:
        within = np.mean(x[:, first::5] * x[:, second::5], axis=0)
        assert stats.kstest(within, stats.beta(2.5, 2.5, loc=-1, scale=2).cdf).pvalue > 0.01
    assert np.abs(np.mean(x[:, 4:-1:5] * x[:, 5::5], axis=0)).max() < 0.15


def test_diets_draw_distinct_mice_and_add_the_effect():
    data = diets(np.random.default_rng(0), np.arange(30.0), m=50, null_share=0.9, effect=0.5)
    assert all(len(set(group)) == 12 for group in data.y.T)
    np.testing.assert_array_equal((data.x % 1 == 0.5).all(axis=0), data.truth)
