import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnaseqmht import InputError
from rnaseqmht.design.build import build_design
from rnaseqmht.design.contrasts import hypothesis
from rnaseqmht.design.formula import parse_formula

COLUMNS = ["a", "b", "g", "x", "time"]
SAMPLES = pd.DataFrame({"a": list("uv") * 6, "g": list("ppqqrrssttww"), "x": np.arange(12) ** 1.5})


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("a*b", "~ a + b + a:b"),
        ("~ 0 + a", "~ 0 + a"),
        ("~ a*b - a:b - 1", "~ 0 + a + b"),
        ("~ b %in% a", "~ b:a"),
        ("~ (a + b + x)**40 - a:b:x", "~ a + b + x + a:b + a:x + b:x"),
        ("~ a*log(x+1) - a:log(x + 1)", "~ a + log(x + 1)"),
        ("~ (a + b)^2", "~ a + b + a:b"),
        ("~ (1|a/b)", "~ (1|a) + (1|a:b)"),
        ("~ ( 1 | a:b ) + x", "~ x + (1|a:b)"),
        ("~ (0 + x|g)", "~ (0+x|g)"),
        ("~ (x|g)", "~ (1+x|g)"),
        ("~ (1 + x || g) + (1|g)", "~ (1|g) + (0+x|g)"),
        ("~ (log(x)|g)", "~ (1+log(x)|g)"),
        ("~ ar1(time) + ar1( time | g )", "~ ar1(time) + ar1(time|g)"),
        ("~ factor(a) + np.log(x)", "~ C(a) + log(x)"),
    ],
)
def test_terms_are_expanded_as_in_lme4(text, meaning):
    assert str(parse_formula(text, COLUMNS)) == meaning


@pytest.mark.parametrize(
    "name", ["cell type", "a/b", "a-b", "cell_type", "état", "class", "dose (mg)", "x.y", "2nd", "C"]
)
@pytest.mark.parametrize("spelling", ["{}", "`{}`", "C({})"])
def test_awkward_names_and_levels_just_work(name, spelling):
    samples = pd.DataFrame({name: ["T/NK cell", "naïve-B_1"] * 3, "donor id": list("ppqqrr")})
    design = build_design(f"~ {spelling.format(name)} + (1|donor id)", samples)
    assert hypothesis(design, (name, "naïve-B_1", "T/NK cell")).matrix.tolist() == [[0, 1]]
    assert hypothesis(design, term=name).column == name
    assert design.subject == "donor id"


@pytest.mark.parametrize(
    "code",
    [
        "open('{path}', 'w')",
        "I(open('{path}', 'w'))",
        "{{open('{path}', 'w')}}",
        "C(a, open('{path}', 'w'))",
        "bs(x, df=open('{path}', 'w'))",
        "bs(x, knots=[open('{path}', 'w')])",
        "(open('{path}', 'w')|g)",
        "(1|open('{path}', 'w'))",
        "ar1(open('{path}', 'w'))",
        "log(x.tofile('{path}'))",
        "I([x for x in x])",
        "poly(x, 9**9**9)",
    ],
)
def test_python_is_refused_and_never_run(code, tmp_path):
    with pytest.raises(InputError):
        build_design("~ a + " + code.format(path=tmp_path / "ran"), SAMPLES)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must be a formula"),
        (["a"], "must be a formula"),
        ("counts ~ a", 'start the formula at the "~": "~ a"'),
        ("~ a + 1|g", "brackets of its own"),
        ("~ a + (1|g", "Cannot read"),
        ("~ a*(1|g)", "cannot be part of an interaction"),
        ("~ a + (1|log(x))", "plain columns"),
        ("~ a + tme", "Did you mean 'time'"),
        ("~ a + (1|Time)", "Did you mean 'time'"),
        ("~ log(tme)", "Did you mean 'time'"),
        ("~ tim e", "Did you mean 'time'"),
        ("~ I(x / time)", "exactly one column"),
        ("~ x:log(x)", "crosses a column with itself"),
        ("~ C(a, Treatment('u'))", "Reference levels need no setting"),
        ("~ relevel(a, ref='u')", "Reference levels need no setting"),
        ("~ a + offset(log(x))", "size_factors="),
        ("~ interaction(a, b)", "Write a:b"),
        ("~ s(x)", "Write ns"),
        ("~ x + x^2", r"write I\(x\^2\)"),
        ("~ .", "Name the columns"),
        ("~ a + (1|g) - (1|g)", "Join it with"),
        ("~ a + (0|g)", "takes 1 or columns"),
        ("~ " + "(" * 4000 + "a" + ")" * 4000, "Cannot read"),
    ],
    ids=lambda text: str(text)[:30],
)
def test_faulty_formulas_name_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        parse_formula(text, COLUMNS)


@pytest.mark.parametrize(
    "text",
    [
        " * ".join(f"(c{i} + c{i + 1} + c{i + 2} + c{i + 3})" for i in range(0, 32, 4)),
        ":".join(f"(c{i} + c{i + 1} + c{i + 2} + c{i + 3})" for i in range(0, 32, 4)),
        *(operator.join(f"c{i}" for i in range(40)) for operator in (":", "*", "/", " %in% ")),
        "(" + " + ".join(f"c{i}" for i in range(40)) + ")^40",
        "(" + " * ".join(f"c{i}" for i in range(8)) + ")" + " * c0" * 1900,
        "c0 + (" + " * ".join(f"c{i}" for i in range(1, 40)) + "|c0)",
        "c0 + (" + " * ".join(f"c{i}" for i in range(8)) + "||" + " * ".join(f"c{i}" for i in range(8, 16)) + ")",
    ],
    ids=len,
)
def test_formulas_that_explode_are_refused(text):
    with pytest.raises(InputError, match="too many interactions"):
        parse_formula(text, [f"c{i}" for i in range(40)])


@given(
    st.lists(
        st.sampled_from(
            [*"agx+*:/-|()012~`,. ^", "%in%", "scale(", "ns(", "TRUE", "ar1(", "log(", "bs(", "C(", "(1|g)", "df="]
        ),
        max_size=9,
    )
)
def test_any_text_gives_a_design_or_an_input_error(pieces):
    try:
        design = build_design("".join(pieces), SAMPLES)
    except InputError:
        return
    assert np.linalg.matrix_rank(design.matrix) == len(design.columns)
