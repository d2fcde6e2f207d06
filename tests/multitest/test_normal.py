import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

import rnaseqmht as mht


def log_kernel(group, mu):
    return -len(group) / 2 * np.log1p((group.mean() - mu) ** 2 / group.var())


@pytest.mark.parametrize(
    ("nx", "ny", "sd", "shift"),
    [(2, 2, 1, 0), (2, 3, 1e-4, 50), (10, 10, 1, 3), (3, 40, 30, 5), (500, 700, 1, 0.2), (200, 200, 1, 20)],
)
def test_equation_a1_against_quadrature(nx, ny, sd, shift):
    rng = np.random.default_rng(0)
    x, y = rng.normal(0, 1, nx), rng.normal(shift, sd, ny)
    reach = np.geomspace(1e-2, 1e6, 40)
    cuts = np.sort([group.mean() + side * group.std() * reach for group in (x, y) for side in (-1, 1)], axis=None)
    peak = np.max(log_kernel(x, cuts) + log_kernel(y, cuts))
    area, _ = integrate.quad(
        lambda mu: np.exp(log_kernel(x, mu) + log_kernel(y, mu) - peak), cuts[0], cuts[-1], points=cuts, limit=500
    )
    numerator = special.betaln((nx - 1) / 2, 0.5) + special.betaln((ny - 1) / 2, 0.5) + np.log(x.std() * y.std())
    assert mht.normal_tests(x, y)["log_bf"][0] == pytest.approx(numerator - peak - np.log(area), abs=1e-6)


def test_the_one_sample_bayes_factor_against_quadrature():
    x = np.random.default_rng(0).normal(1, 2, 6)
    area, _ = integrate.quad(lambda mu: np.exp(log_kernel(x, mu)), -np.inf, np.inf)
    assert mht.normal_tests(x)["log_bf"][0] == pytest.approx(np.log(area) - log_kernel(x, 0))


def test_t_tests_match_scipy_with_missing_values():
    rng = np.random.default_rng(0)
    x, y = rng.normal(0.5, 1, (6, 20)), rng.normal(0, 3, (9, 20))
    x[0, :5] = y[2:4, 3:8] = np.nan
    for ours, theirs in [
        (mht.normal_tests(x, y), stats.ttest_ind(x, y, equal_var=False, nan_policy="omit")),
        (mht.normal_tests(x, y, equal_variance=True), stats.ttest_ind(x, y, nan_policy="omit")),
        (mht.normal_tests(x), stats.ttest_1samp(x, 0, nan_policy="omit")),
    ]:
        np.testing.assert_allclose(ours[["t", "df", "pvalue"]].T, [theirs.statistic, theirs.df, theirs.pvalue])


def test_features_do_not_affect_each_other_and_groups_can_swap():
    x, y = np.random.default_rng(0).normal(size=(2, 4, 2500))
    log_bf = mht.normal_tests(x, y)["log_bf"]
    np.testing.assert_allclose(mht.normal_tests(y[:, ::-1], x[:, ::-1])["log_bf"][::-1], log_bf, atol=1e-7)


@pytest.mark.filterwarnings("error")
def test_untestable_features_are_missing_rather_than_significant():
    x = pd.DataFrame({"constant": [0.1] * 3, "lone": [1, np.nan, np.nan], "empty": np.nan, "fine": [1, 2, 4]})
    table = mht.normal_tests(x, x + 0.6)
    assert table.dropna(subset=["pvalue", "log_bf"], how="all").index.tolist() == ["fine"]


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (np.ones((3, 4)), np.ones((3, 5)), "samples x features"),
        (np.ones((1, 4)), None, "two samples"),
        ([1, -np.inf], None, "logs of zero"),
        (pd.DataFrame({"a": [1, 2]}), pd.DataFrame({"b": [1, 2]}), "different columns"),
    ],
)
def test_bad_matrices_are_refused(x, y, message):
    with pytest.raises(mht.InputError, match=message):
        mht.normal_tests(x, y)
