import dataclasses

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rnaseqmht as mht
from rnaseqmht.results.profiles import _spherical_k_means, shapes
from tests.rankings import as_whole_term, made_up, without_hits
from tests.time_course import DAYS, PATTERNS, time_course, typed_study


@pytest.fixture
def term():
    return typed_study()["B cells", "any effect of time"]


def test_profiles_follow_the_planted_patterns_in_the_order_of_time(term):
    profiles = term.profiles()
    assert list(profiles.columns) == DAYS and profiles.columns.name == "time"
    for n, pattern in enumerate(PATTERNS.values()):
        found = profiles.loc[[f"id{i}" for i in range(20 * n, 20 * n + 20)]].mean()
        np.testing.assert_allclose(found, (pattern - np.mean(pattern)) / np.log(2), atol=0.15)


def test_clusters_are_the_planted_patterns_numbered_by_their_peak(term):
    clusters = term.clusters(3)
    assert list(clusters.index) == list(term.table.query("significant").index)
    assert list(clusters[[f"id{i}" for i in range(60)]]) == [2] * 20 + [3] * 20 + [1] * 20
    assert term.clusters().max() in (3, 4) and without_hits(term).clusters().empty


@pytest.mark.parametrize(
    ("design", "term", "columns"),
    [
        ("~ cell_type:time", "cell_type:time", [(kind, day) for kind in ("B cells", "T/NK") for day in DAYS]),
        ("~ cell_type * time", "cell_type:time", [("T/NK over B cells", day) for day in DAYS]),
        ("~ cell_type + day + I(day**2)", "day", ["0", "4", "10"]),
    ],
)
def test_interactions_and_curves_have_profiles_by_level(design, term, columns):
    adata = time_course()
    adata.obs["day"] = adata.obs["time"].str[3:].astype(float)
    assert list(mht.rank_genes(adata, design, term=term).profiles().columns) == columns


def test_a_steady_response_keeps_its_direction_and_is_over_the_earlier_level():
    adata = time_course()
    adata.obs["state"] = np.repeat(["resting", "active"], 12)
    adata.X[12:, 60:80] *= 8
    adata.X[:12, 80:100] *= 8
    ranking = mht.rank_genes(adata, "~ time + time:state", term="time:state")
    profiles, clusters = ranking.profiles(), ranking.clusters(2)
    assert list(profiles.columns) == [(day, "active over resting") for day in DAYS]
    np.testing.assert_allclose(profiles.loc[[f"id{i}" for i in range(60, 80)]].mean(), 3, atol=0.3)
    assert [clusters[[f"id{i}" for i in range(n, n + 20)]].nunique() for n in (60, 80)] == [1, 1]
    assert clusters["id60"] != clusters["id80"]


def test_effects_with_other_names_are_kept_as_they_are():
    assert list(as_whole_term(made_up(40)[0]).profiles().columns) == ["b/c over a", "<d> over a"]


def test_refusals(term):
    with pytest.raises(mht.InputError, match="whole term"):
        dataclasses.replace(term, effects=None).profiles()
    with pytest.raises(mht.InputError, match="whole number"):
        term.clusters(0)


@given(st.integers(0, 1000), st.integers(1, 40), st.integers(1, 6))
def test_the_clusters_do_not_depend_on_the_order_of_genes(seed, n, k):
    rng = np.random.default_rng(seed)
    points, order = shapes(rng.normal(size=(n, 4))), rng.permutation(n)
    first, second = _spherical_k_means(points, k, 1)[order], _spherical_k_means(points[order], k, 1)
    assert (pd.factorize(first)[0] == pd.factorize(second)[0]).all() and set(second) == set(range(min(n, k)))
