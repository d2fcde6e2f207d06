import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import rnaseqmht as mht
from rnaseqmht.multitest.classify import METHODS, MOST_TESTS, call_tests
from rnaseqmht.multitest.networks.base import WEIGHTS
from rnaseqmht.multitest.ordered import sort_tests


@pytest.fixture(scope="module")
def pvalues():
    """Of 600 tests, the first 60 are far from null."""
    return 2 * norm.sf(np.abs(np.random.default_rng(0).normal(5 * (np.arange(600) < 60))))


@pytest.mark.parametrize("method", METHODS)
def test_results_follow_their_tests_whatever_the_order_ties_and_gaps(method, pvalues):
    series = pd.Series(pvalues.round(4), index=[f"g{i}" for i in range(600)])
    assert (series == 0).sum() > 10
    table = mht.classify(pvalues=series, method=method)
    assert table.attrs["method"] == method
    assert (table.groupby(series).nunique(dropna=False) == 1).all(axis=None)
    messy = pd.concat([series, pd.Series({"gap": np.nan})]).sample(frac=1, random_state=0).astype("Float64")
    other = mht.classify(pvalues=messy, method=method)
    assert other.index.equals(messy.index)
    pd.testing.assert_frame_equal(other.loc[series.index], table)
    assert np.isnan(other.loc["gap", "qvalue"]) and not other.loc["gap", "significant"]


def test_the_default_finds_plain_effects(pvalues):
    table = mht.classify(pvalues=pvalues)
    result = mht.metrics.outcomes(np.arange(600) < 60, table["significant"])
    assert result.power > 0.9 and result.fdp < 0.15
    assert table["significant"].equals(table["qvalue"] <= 0.05)


@pytest.mark.parametrize("method", ["calibrated", "paper"])
def test_a_constant_in_the_bayes_factors_cancels(method, pvalues):
    log_bf = norm.isf(pvalues / 2) ** 2 / 2
    table, shifted = (mht.classify(log_bf=log_bf + constant, method=method) for constant in (0, -1234.5))
    pd.testing.assert_frame_equal(shifted, table, atol=1e-4)


@pytest.mark.parametrize("method", ["calibrated", "paper"])
def test_infinite_bayes_factors_are_the_extremes(method):
    log_bf = np.r_[np.inf, -np.inf, np.random.default_rng(0).chisquare(1, 300) / 2]
    table = mht.classify(log_bf=log_bf, method=method)
    assert table.notna().all(axis=None)
    assert table["significant"][:2].tolist() == [True, False]


def test_the_paper_method_calls_by_probability(pvalues):
    table = mht.classify(pvalues=pvalues, method="paper", fdr=0.3)
    assert table["significant"].any() and table["significant"].equals(table["probability"] > 0.7)


def test_pvalues_above_the_flat_part_of_the_bound_keep_their_order():
    tests, ordering = sort_tests(None, np.array([0.5, 0.9, 0.01, 0.7, 0.5]))
    assert tests.pvalues.tolist() == [0.9, 0.7, 0.5, 0.5, 0.01]
    assert ordering.starts.tolist() == [0, 1, 2, 4]


def test_w_comes_back_by_test():
    calls = call_tests(np.array([7.0, 2.0, 0.0, 2.0]), np.array([0.001, 0.1, 0.9, 0.1]))
    assert calls.w.tolist() == [5, 2, 1, 2]


def test_few_tests_fall_back_to_bh(pvalues):
    table = mht.classify(pvalues=pvalues[30:79])
    assert table.attrs["method"] == "bh"
    pd.testing.assert_frame_equal(table, mht.classify(pvalues=pvalues[30:79], method="bh"))


@pytest.mark.parametrize("values", [[], [np.nan, np.nan]])
def test_no_tests_give_no_calls(values):
    table = mht.classify(pvalues=values)
    assert len(table) == len(values) and not table["significant"].any()


def test_a_network_may_be_an_object_or_a_path(pvalues):
    path = WEIGHTS / "paper.safetensors"
    for network in (path, str(path), mht.load_network(path)):
        table = mht.classify(pvalues=pvalues, method="paper", network=network)
        assert table.attrs["method"] == "custom"
        pd.testing.assert_frame_equal(table, mht.classify(pvalues=pvalues, method="paper"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "nothing to classify"),
        ({"pvalues": [0.1, 7.3]}, "-log10"),
        ({"pvalues": ["<0.001"]}, "numbers only"),
        ({"pvalues": [[0.1, 0.2]]}, "shape"),
        ({"pvalues": [0.1], "log_bf": [1, 2]}, "one of each"),
        ({"pvalues": pd.Series({"a": 0.1}), "log_bf": pd.Series({"b": 1})}, "different indexes"),
        ({"pvalues": [0.1], "fdr": 5}, "0.05 for 5%"),
        ({"pvalues": [0.1], "method": "BH"}, "Did you mean 'bh'"),
        ({"pvalues": [0.1], "method": "bh", "network": "mine"}, "uses no network"),
        ({"pvalues": [0.1], "network": 3}, "trained network"),
        ({"log_bf": [1, 2], "method": "bh"}, "Pass pvalues="),
        ({"log_bf": [1, 2]}, "at least 50 tests"),
        ({"log_bf": np.broadcast_to(0.0, MOST_TESTS + 1)}, "limit is 10,000,000"),
    ],
)
def test_bad_input_names_its_cure(arguments, message):
    with pytest.raises(mht.InputError, match=message):
        mht.classify(**arguments)
