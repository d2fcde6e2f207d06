import pickle
import re

import formulaic
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnaseqmht import InputError
from rnaseqmht.design.build import build_design

TRIAL = pd.DataFrame(
    {
        "patient": np.repeat([f"p{i}" for i in range(8)], 3),
        "site": np.repeat(["north", "south"] * 4, 3),
        "disease": np.repeat(["ill", "well"], 12),
        "time": ["T1", "T2", "T10"] * 8,
        "day": [0, 2, 7] * 8,
        "age": np.repeat([31, 45, 52, 38, 60, 27, 49, 55], 3),
        "rin": np.random.default_rng(0).uniform(5, 10, 24),
    },
    index=[f"s{i}" for i in range(24)],
)


def refusal(formula, samples=TRIAL, factors=()):
    with pytest.raises(InputError) as caught:
        build_design(formula, samples, factors)
    return str(caught.value)


@pytest.mark.parametrize(
    "formula",
    [
        "0 + disease",
        "disease * time + rin",
        "disease:time",
        "disease / time",
        "disease:rin",
        "rin + disease:rin",
        "disease * rin * day",
        "rin:day",
        "disease * bs(rin, df=4)",
        "bs(rin, knots=[7, 8], degree=2)",
        "cr(rin, df=4, constraints='center')",
        "poly(day, 2) + log(rin + 1) + I(age**2)",
    ],
)
def test_the_matrix_spans_the_same_model_as_formulaic(formula):
    design = build_design(formula.replace(", constraints='center'", ""), TRIAL)
    reference = np.asarray(formulaic.model_matrix(formula, TRIAL), dtype=float)
    rank = np.linalg.matrix_rank
    assert rank(design.matrix) == len(design.columns) == rank(reference) == rank(np.hstack([design.matrix, reference]))
    assert (design.matrix[:, 0] == 1).all()


def test_factors_are_treatment_coded_and_covariates_standardised():
    samples = TRIAL.assign(disease=pd.Categorical(TRIAL.disease, ["empty", "well", "ill"]), unused=np.nan)
    design = pickle.loads(pickle.dumps(build_design("~ disease + age", samples)))
    assert design.columns == ("Intercept", "disease[T.ill]", "age")
    assert design.matrix[:, 1].tolist() == (TRIAL.disease == "ill").tolist()
    np.testing.assert_allclose(design.matrix[:, 2], (TRIAL.age - TRIAL.age.mean()) / TRIAL.age.std(ddof=0))
    assert design.readings == {
        "disease": "a factor with 2 levels ('well', 'ill')",
        "age": "a number from 27 to 60, fitted as one slope",
    }
    assert design.residual_df == 21


@given(st.permutations(range(24)))
def test_sample_order_changes_nothing(order):
    formula = "~ disease * time + cr(rin, df=3) + (1 + day|patient) + ar1(time|patient)"
    first, second = build_design(formula, TRIAL), build_design(formula, TRIAL.iloc[order])
    assert (first.columns, first.readings) == (second.columns, second.readings)
    np.testing.assert_allclose(first.matrix[order], second.matrix, atol=1e-12)
    for a, b in zip(first.random, second.random, strict=True):
        np.testing.assert_equal((a.level[order], a.value[order], a.gap), (b.level, b.value, b.gap))


@pytest.mark.parametrize(
    ("formula", "subject"),
    [
        ("~ disease + time + (1|patient)", "patient"),
        ("~ time + (1|site/patient)", "patient"),
        ("~ disease + (1|time) + (1|patient)", "patient"),
        ("~ time + ar1(time|patient)", "patient"),
        ("~ disease + day + (1|patient) + ar1(day|patient)", "patient"),
        ("~ disease + ar1(day)", None),
        ("~ patient + time", "patient"),
        ("~ disease + time", None),
    ],
)
def test_the_subject_is_the_finest_grouping(formula, subject):
    assert build_design(formula, TRIAL).subject == subject


@pytest.mark.parametrize("treated", [[0, 0, 0, 1, 1, 1], [0, 1, 0, 1, 0, 1]])
def test_units_coded_by_number_are_a_grouping(treated):
    design = build_design("~ treated + (1|unit)", pd.DataFrame({"unit": [1, 1, 2, 2, 3, 3], "treated": treated}))
    assert design.matrix[:, 1].tolist() == treated
    assert design.random[0].level.tolist() == [0, 0, 1, 1, 2, 2]


def test_nested_labels_may_repeat_across_sites():
    samples = pd.DataFrame({"site": list("aaaabbbb"), "patient": [1, 1, 2, 2] * 2, "arm": list("xy") * 4})
    assert [term.n_levels for term in build_design("~ arm + (1|site/patient)", samples).random] == [2, 4]


@pytest.mark.parametrize(
    ("random", "partners", "reading"),
    [
        ("(day|patient)", [0, 1], "correlated with the random intercept"),
        ("(day||patient)", [0, 0], "independent of the random intercept where day is 0"),
        ("(0 + day|patient)", [0], "no random intercept: they do not differ where day is 0"),
    ],
)
def test_random_slopes_say_how_they_were_fitted(random, partners, reading):
    design = build_design(f"~ day + {random}", TRIAL, {"day"})  # a contrast of two days leaves the random slope a slope
    assert [term.partners for term in design.random] == partners
    assert design.random[-1].name == "(0+day|patient)"
    assert reading in design.readings["day"]


def test_random_effects_of_a_factor_do_not_depend_on_its_coding():
    samples = pd.concat([TRIAL, TRIAL])
    other = samples.assign(time=pd.Categorical(samples.time, ["T2", "T10", "T1"]))
    first, second = build_design("~ (0 + time|patient)", samples), build_design("~ (1 + time|patient)", other)
    np.testing.assert_array_equal(*([term.value for term in design.random] for design in (first, second)))


@pytest.mark.parametrize(
    ("grouping", "cure"),
    [("age", "age"), ("rin", "rin"), ("age_years", "age_years"), ("crp", "crp"), ("site:age", "age + (1|site)")],
)
def test_a_measured_quantity_is_no_grouping(grouping, cure):
    samples = TRIAL.assign(age_years=TRIAL.age, crp=np.arange(24).clip(3) ** 2)
    message = refusal(f"~ time + (1|{grouping})", samples)
    assert "is a measured quantity" in message
    assert f'would work: "~ time + {cure}"' in message


@pytest.mark.parametrize("random", ["(1|day)", "day + (1|day)", "(1|C(age))", "(1|pid)", "(1|site:dose)", "(1|mouse)"])
def test_numbers_that_samples_share_by_design_are_a_grouping(random):
    samples = TRIAL.assign(pid=TRIAL.age * 101, dose=TRIAL.day / 10, mouse=TRIAL.age / 10)
    assert len(build_design(f"~ disease + {random}", samples).random) == 1


def test_ar1_takes_uneven_missing_tied_and_unsorted_times():
    samples = pd.DataFrame({"patient": list("bababac"), "day": [10, 2, 0, 0, 10, 4, 3]})
    (term,) = build_design("~ ar1(day|patient)", samples).random
    assert term.level.tolist() == [4, 1, 3, 0, 4, 2, 5]
    assert term.gap.tolist() == [np.inf, 1, 1, np.inf, 5, np.inf]


@pytest.mark.parametrize(
    ("times", "gaps", "reading"),
    [
        (["T1", "T2", "T10"], [1, 1], "natural order ('T1', 'T2', 'T10')"),
        (pd.Categorical(["pre", "on", "post"], ["pre", "on", "missed", "post"], ordered=True), [2 / 3, 4 / 3], "order"),
        (pd.Categorical([0, 10, 40]), [0.5, 1.5], "from 0 to 40"),
        (pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-05"]), [0.5, 1.5], "calendar"),
    ],
)
def test_times_of_every_kind(times, gaps, reading):
    design = build_design("~ ar1(time)", pd.DataFrame({"time": times}).iloc[[0, 1, 2] * 2])
    assert design.random[0].level.tolist() == [0, 1, 2] * 2
    np.testing.assert_allclose(design.random[0].gap[1:], gaps)
    assert reading in design.readings["time"]


@pytest.mark.parametrize("times", [["pre", "on", "post"], ["6h", "2d", "7d"]])
def test_times_without_a_clear_order_are_refused(times):
    assert "ordered categorical" in refusal("~ ar1(time|patient)", TRIAL.assign(time=times * 8))


@pytest.mark.parametrize(
    ("name", "values"),
    [("batch", [1, 2, 3]), ("x", [1.0, 2.0, 3.0]), ("PatientID", [8, 33, 51]), ("age_group", [1, 2, 4])],
)
def test_numbers_that_look_like_labels_are_queried(name, values):
    samples = pd.DataFrame({name: values * 3})
    assert f"Write C({name})" in refusal(f"~ {name}", samples)
    assert len(build_design(f"~ C({name})", samples).columns) == 3
    assert len(build_design(f"~ {name}", samples, factors={name}).columns) == 3
    assert build_design(f"~ I({name})", samples).columns == ("Intercept", name)


@pytest.mark.parametrize(("name", "values"), [("time", [1, 2, 3]), ("patient_age", [30, 31, 32]), ("x", [0, 15, 60])])
def test_quantities_are_slopes(name, values):
    assert "one slope" in build_design(f"~ {name}", pd.DataFrame({name: values * 3})).readings[name]


@pytest.mark.parametrize(
    ("formula", "cause", "cure"),
    [
        ("~ disease + patient + time", "patient is nested in disease", "~ disease + time + (1|patient)"),
        ("~ patient + age + disease", "patient is nested in age", "~ age + disease + (1|patient)"),
        ("~ batch + disease", "batch and disease split the samples in the same way", "~ disease"),
        ("~ disease + age + months", "age and months are confounded", "~ disease + age"),
        ("~ disease + sample", "sample is nested in disease", "~ disease"),
        ("~ disease + (1|sample)", "cannot be told from the noise", "~ disease"),
        ("~ disease + (1|lab)", "needs more than one lab", "~ disease"),
        ("~ disease + (1|batch)", "cannot be told from the fixed effects", "~ disease"),
        ("~ disease + (1|disease)", "either fixed or random", "~ disease"),
        ("~ patient + time + (1|patient)", "either fixed or random", "~ time + (1|patient)"),
        ("~ time + ar1(time)", "cannot be told from the fixed effects", "~ time"),
        ("~ time + ar1(age|patient)", "needs more than one age for some patient", "~ time + (1|patient)"),
        ("~ time + (1|patient) + (1|site:patient)", "cannot be told from (1|patient)", "~ time + (1|patient)"),
        ("~ patient * time", "no replicates", "~ patient + time"),
        ("~ 0 + age", "neither an intercept nor a factor", "~ age"),
        ("~ site:rin + site:time", "depends on which level comes first", "~ site + site:rin + site:time"),
        # A pairing or a time course is the last thing to go.
        ("~ run + time + disease", "run and time split the samples", "~ time + disease"),
        ("~ time + (time|patient)", "cannot be told from the noise", "~ time + (1|patient)"),
        ("~ disease + (disease|patient)", "cannot be told apart", "~ disease + (1|patient)"),
        (
            "~ time + (day + rin + age|patient)",
            "10 variance",
            "~ time + (1|patient) + (0+day|patient) + (0+rin|patient) + (0+age|patient)",
        ),
        (
            "~ disease * time + patient + age",
            "patient is nested",
            "~ disease + time + age + disease:time + (1|patient)",
        ),
    ],
)
def test_designs_that_cannot_be_fitted_get_a_formula_that_can(formula, cause, cure):
    samples = TRIAL.assign(batch=TRIAL.disease + "_run", months=TRIAL.age * 12, sample=TRIAL.index, lab="one")
    samples["run"] = TRIAL.time + "_run"
    message = refusal(formula, samples, {"disease"})
    assert cause in message
    assert re.findall('This formula would work: "(.*)"', message) == [cure]
    build_design(cure, samples)


def test_one_sample_a_group_has_no_cure():
    message = refusal("~ group", pd.DataFrame({"group": ["a", "b"]}), {"group"})
    assert "no replicates" in message
    assert "would work" not in message


def test_a_covariate_named_by_value_is_told_how_to_stay_a_slope():
    assert "I(rin) is a slope" in refusal("~ disease * rin", factors={"rin"})


def test_a_slope_on_paired_samples_is_the_noise():
    assert "cannot be told from the noise" in refusal("~ time + (time|patient)", TRIAL[TRIAL.day < 7])


@pytest.mark.parametrize(
    ("formula", "column", "value"),
    [
        ("~ disease", "disease", None),
        ("~ disease", "disease", " "),
        ("~ rin", "rin", np.nan),
        ("~ rin", "rin", np.inf),
        ("~ log(rin)", "rin", 0),
        ("~ (1|patient)", "patient", None),
        ("~ ar1(time|patient)", "time", None),
    ],
)
def test_missing_values_name_the_column_and_the_samples(formula, column, value):
    samples = TRIAL.copy()
    samples.loc[["s3", "s9"], column] = value
    message = refusal(formula, samples)
    assert column in message
    assert "'s3', 's9'" in message


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("~ lab", "nothing to compare"),
        ("~ sloppy", "with and without spaces"),
        ("~ log(site)", "holds text"),
        ("~ poly(day, 3)", "too few different values"),
        ("~ bs(day, df=5)", "too few different values"),
        ("~ bs(rin)  + bs(age, df=2)", "cannot be built"),
        ("~ ns(day, df=4)", "knots must differ"),
        ("~ (day|patient) + ar1(day|patient) + ar1(day)", "7 variance or correlation parameters"),
    ],
)
def test_columns_that_cannot_serve(formula, cause):
    assert cause in refusal(formula, TRIAL.assign(lab="one", sloppy=["a", "a ", "b"] * 8))


def test_thousands_of_subjects_fit_as_random_but_not_as_fixed():
    samples = pd.DataFrame({"patient": np.arange(10_000) // 2, "arm": ["a", "b"] * 5_000})
    assert build_design("~ arm + (1|patient)", samples).random[0].n_levels == 5_000
    assert 'would work: "~ arm + (1|patient)"' in refusal("~ arm + C(patient)", samples)
    assert "20,000 samples" in refusal("~ arm", pd.concat([samples] * 3))


def test_crossed_groupings_are_limited_and_nested_ones_are_not():
    index = np.arange(6_000)
    samples = pd.DataFrame({"arm": index % 2, "donor": index // 2, "family": index // 4, "lane": index % 501})
    assert len(build_design("~ arm + (1|donor) + (1|family)", samples).random) == 2
    assert len(build_design("~ arm + (1|donor) + (1|lane)", samples.assign(lane=index % 500)).random) == 2
    message = refusal("~ arm + (1|donor) + (1|lane)", samples)
    assert "501 effects that cross" in message
    assert 'would work: "~ arm + (1|donor)"' in message


def test_advice_keeps_the_tested_term():
    with pytest.raises(InputError, match='would work: "~ disease"'):
        build_design("~ batch + disease", TRIAL.assign(batch=TRIAL.disease + "_run"), tested=["disease"])
