import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rnaseqmht as mht
from rnaseqmht.design.build import build_design
from rnaseqmht.design.contrasts import hypothesis
from rnaseqmht.simulate.counts import Biology, Effects, simulate_counts
from rnaseqmht.simulate.designs import KINDS, make_design


def simulate(kind, biology, effects, n=6):
    rng = np.random.default_rng(0)
    layout = make_design(kind, n, rng)
    adata = simulate_counts(rng, layout, 2000, biology, effects)
    return layout, adata.var["true_log2_fc"].to_numpy(), np.log2((adata.X + 0.5) / adata.obs[["depth"]].to_numpy())


@pytest.mark.parametrize("kind", KINDS)
def test_the_stated_test_measures_the_true_effect_and_nothing_else(kind):
    layout, truth, logs = simulate(kind, Biology(depth=10, variation=0.005), Effects(share=0.5))
    design = build_design(layout.formula, layout.samples)
    estimator = hypothesis(design, **layout.test).matrix @ np.linalg.pinv(design.matrix)
    assert len(design.random) == len(layout.random)
    if layout.fixed is not None:
        np.testing.assert_allclose(estimator @ layout.fixed, 0, atol=1e-9)
    if kind == "term":  # its truth is a root mean square, of which only zero has an exact meaning
        size = np.abs(estimator @ logs).max(axis=0)
        assert np.median(size[truth == 0]) < 0.05 * np.median(size[truth > 0])
    else:
        assert np.quantile(np.abs(estimator[0] @ logs - truth), 0.9) < 0.05


def test_effects_have_their_share_direction_and_gap():
    truth = simulate("two_groups", Biology(), Effects(share=0.3, size=1, up=0.9, gap=0.5))[1] * np.log(2)
    real = truth[truth != 0]
    assert len(real) == pytest.approx(600, abs=80) and np.mean(real > 0) == pytest.approx(0.9, abs=0.05)
    assert np.abs(real).min() == pytest.approx(0.5, abs=0.02)


def test_subjects_and_hidden_factors_make_samples_alike():
    def residuals(kind, **biology):
        layout, _, logs = simulate(kind, Biology(depth=10, **biology), Effects(share=0), n=10)
        return layout, (logs - logs.mean(axis=0)) / logs.std(axis=0)

    layout, values = residuals("between")
    alike, same = np.corrcoef(values), layout.random[0] @ layout.random[0].T
    assert alike[np.triu(same, 1) > 0].min() > alike[same == 0].mean() + 0.03
    plain, hidden = (np.linalg.norm(residuals("two_groups", n_factors=k, factor_strength=5)[1], 2) for k in (0, 3))
    assert hidden > 1.5 * plain


@given(st.sampled_from(KINDS), st.integers(3, 12), st.integers(0, 1000))
def test_any_random_experiment_is_counts_and_repeats_with_its_seed(kind, n, seed):
    first, second = (
        simulate_counts(rng, make_design(kind, n, rng), 100, Biology.random(rng), Effects.random(rng, 0.2))
        for rng in map(np.random.default_rng, (seed, seed))
    )
    assert (first.X == second.X).all() and first.X.min() >= 0 and first.X.any(axis=1).all()
    assert first.var.equals(second.var) and np.isfinite(first.var["true_log2_fc"]).all()


def test_the_example_is_paired_seeded_and_holds_its_effects():
    adata = mht.datasets.example()
    assert (adata.X == mht.datasets.example(0).X).all() and (adata.X != mht.datasets.example(1).X).any()
    assert adata.obs.value_counts(["patient", "condition"]).tolist() == [1] * 12
    real, treated = adata[:, adata.var["true_log2_fc"] != 0], (adata.obs["condition"] == "treated").to_numpy()
    seen = np.log((real.X[treated].sum(axis=0) + 1) / (real.X[~treated].sum(axis=0) + 1))
    assert real.n_vars == pytest.approx(200, abs=50) and np.corrcoef(seen, real.var["true_log2_fc"])[0, 1] > 0.9
