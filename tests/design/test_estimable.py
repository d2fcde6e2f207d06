"""Designs in which some combinations of levels have no samples."""

import ast
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnaseqmht import InputError
from rnaseqmht.design.build import build_design
from rnaseqmht.design.contrasts import columns_used_by_level, hypothesis

CELLS = [("none", 0)] + [(arm, day) for arm in ("sham", "injury") for day in (1, 3, 7)]
COURSE = pd.DataFrame([(*cell, sex) for cell in CELLS for sex in "ffmm"], columns=["arm", "day", "sex"])
Y = pd.Series(np.random.default_rng(0).normal(size=len(COURSE)))
MEANS = Y.groupby([COURSE.arm, COURSE.day]).mean()
LESIONS = pd.DataFrame(
    [(f"{d}_{site}", f"{d}{i}") for d in "XY" for i in range(5) for site in ("lesion", "clear")]
    + [("healthy", f"H{i}") for i in range(5)],
    columns=["group", "patient"],
)


def ask(formula, samples=COURSE, **test):
    design = build_design(formula, samples, columns_used_by_level(test.get("contrast"), test.get("within")))
    found = hypothesis(design, **test)
    return found, found.matrix @ np.linalg.lstsq(design.matrix, Y[samples.index])[0]


def refusal(formula, samples=COURSE, **test):
    with pytest.raises(InputError, match="cannot be estimated") as caught:
        ask(formula, samples, **test)
    return str(caught.value)


@pytest.mark.parametrize("formula", ["~ arm * C(day)", "~ C(day) * arm", "~ 0 + arm:C(day)", "~ arm / C(day)"])
@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ({"contrast": ("arm", "injury", "sham"), "within": {"day": 7}}, MEANS.injury[7] - MEANS.sham[7]),
        ({"contrast": ("arm", "injury", "sham")}, (MEANS.injury - MEANS.sham).mean()),
        ({"contrast": ("day", 7, 1)}, (MEANS[:, 7] - MEANS[:, 1]).mean()),
        ({"contrast": ("arm:day", "injury:7", "none:0")}, MEANS.injury[7] - MEANS.none[0]),
        ({"contrast": (("day", 7, 3), ("arm", "injury", "sham"))}, (MEANS.injury - MEANS.sham).diff()[7]),
    ],
)
def test_contrasts_beside_a_shared_control(formula, test, expected):
    assert ask(formula, **test)[1].item() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("formula", "term", "df", "aside"),
    [
        ("~ arm * C(day)", "arm:day", 2, True),
        ("~ arm * C(day)", "day", 2, True),
        ("~ arm + C(day)", "arm", 1, True),
        ("~ arm * day", "arm:day", 1, True),
        ("~ arm:C(day)", "arm:day", 6, False),
        ("~ sex * arm * C(day)", "sex:arm:day", 2, True),
        ("~ sex + arm * C(day)", "sex", 1, False),
    ],
)
def test_a_term_says_when_it_leaves_the_control_out(formula, term, df, aside):
    found = ask(formula, term=term)[0]
    assert np.linalg.matrix_rank(found.matrix, tol=1e-8) == df
    assert found.label.endswith(", without arm none at day 0") == aside


@pytest.mark.parametrize(
    "test",
    [
        {"contrast": ("day", 3, 0), "within": {"arm": "sham"}},
        {"contrast": ("arm", "sham", "none"), "within": {"day": 3}},
    ],
)
def test_a_comparison_with_the_control_is_told_how(test):
    advised = ast.literal_eval(re.findall(r"contrast=(\(.*\))", refusal("~ arm * C(day)", **test))[0])
    assert ask("~ arm * C(day)", contrast=advised)[1].item() == pytest.approx(MEANS.sham[3] - MEANS.none[0])


def test_a_combination_without_samples_is_refused():
    assert "injury:7 over sham:0" in refusal("~ arm * C(day)", contrast=("arm:day", "injury:7", "sham:0"))


def test_drugs_may_have_doses_of_their_own():
    samples = COURSE.assign(day=COURSE.day * np.where(COURSE.arm == "sham", 10, 1))
    found = ask("~ arm * C(day)", samples, contrast=("day", 70, 10), within={"arm": "sham"})[1]
    assert found.item() == pytest.approx(MEANS.sham[7] - MEANS.sham[1])


def test_a_group_confounded_with_a_batch_is_not_compared():
    samples = pd.DataFrame({"group": list("aabbaabbccc"), "batch": list("xxxxyyyyzzz")})
    assert ask("~ group + batch", samples, contrast=("group", "b", "a"))[0].label == "group: b over a"
    assert "cannot be told apart" in refusal("~ group + batch", samples, contrast=("group", "c", "a"))


@pytest.mark.parametrize("test", [{"contrast": ("group", "X_lesion", "healthy")}, {"term": "group"}])
def test_pairs_are_compared_within_and_advice_keeps_them(test):
    found = ask("~ group + patient", LESIONS, contrast=("group", "X_lesion", "X_clear"))[1]
    assert found.item() == pytest.approx(Y[0:10:2].mean() - Y[1:10:2].mean())
    assert 'would work: "~ group + (1|patient)"' in refusal("~ group + patient", LESIONS, **test)


def test_subjects_nested_by_an_interaction_are_advised_to_be_random():
    samples = pd.DataFrame({"disease": np.repeat(["ill", "well"], 8), "patient": np.repeat(list("abcdefgh"), 2)})
    samples["time"] = ["pre", "post"] * 8
    message = refusal("~ disease * time + disease:patient", samples, contrast=("disease", "ill", "well"))
    assert 'would work: "~ disease + time + disease:time + (1|disease:patient)"' in message


@given(
    st.lists(st.tuples(*map(st.sampled_from, ["abc", ["T0", "T1", "T2"], "pqrstu"])), min_size=6, max_size=24),
    st.sampled_from(
        ["~ arm + time + patient", "~ arm * time + patient", "~ patient + arm:time", "~ arm / patient + time"]
    ),
)
def test_any_layout_gives_the_true_effect_or_advice_that_works(rows, formula):
    samples = pd.DataFrame(rows, columns=["arm", "time", "patient"])
    truth = 2.0 * (samples.arm == "b") + samples.time.map({"T0": 0, "T1": 5, "T2": 7}) + samples.patient.map(ord) ** 0.5

    def estimate(formula):
        design = build_design(formula, samples, {"arm"})
        return (hypothesis(design, ("arm", "b", "a")).matrix @ np.linalg.lstsq(design.matrix, truth)[0]).item()

    try:
        found = estimate(formula)
    except InputError as error:
        for cure in re.findall('This formula would work: "(.*)"', str(error)):
            build_design(cure, samples)
    else:
        assert found == pytest.approx(2, abs=0.5 if "/" in formula else 1e-6)  # nested patients are part of their arm
