import pytest

from rnaseqmht import InputError
from rnaseqmht.io.contrasts import read_contrasts

DESIGN = "~ sex + dose * time + (1|batch)"
HEADER = "id,variable,reference,target"


def read(tmp_path, text):
    (tmp_path / "contrasts.csv").write_text(text)
    return read_contrasts(tmp_path / "contrasts.csv", DESIGN)


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER},blocking\nhigh,dose,007,NA,sex;batch\n",
        f"{HEADER},blocking,exclude_samples_col\nhigh,dose,007,NA,NA,\n",
        "My contrasts;;;\n\nTarget; Reference ;Variable;Name\nNA;007;dose;high\n;;;\n",
    ],
)
def test_the_target_is_over_the_reference(tmp_path, text):
    assert read(tmp_path, text) == {"high": {"contrast": ("dose", "NA", "007")}}


def test_terms_levels_held_and_names_left_out(tmp_path):
    assert read(tmp_path, f"{HEADER},term,within\n,dose,a,b,,time = 6; sex=F\nany,NA,NA,NA,dose:time,NA\n") == {
        "b vs a at time 6 at sex F": {"contrast": ("dose", "b", "a"), "within": {"time": "6", "sex": "F"}},
        "any": {"term": "dose:time"},
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,variable,a,b\nx,dose,a,b\n", "needs the columns"),
        (f"{HEADER}\nx,dose,a,b\nx,dose,a,c\n", "named 'x' too"),
        (f"{HEADER}\nx,dose,a,b\ny,dose,,b\n", "contrast 'y'.*give all of"),
        (f"{HEADER},target\nx,dose,a,b,c\n", "target"),
        (f"{HEADER},blocking\nx,dose,a,b,sex;bat\n", "'bat' is not in the design"),
        (f"{HEADER},exclude_samples_col\nx,dose,a,b,sex\n", "cannot be followed"),
        (f"{HEADER},within\nx,dose,a,b,6\n", "hours=6"),
    ],
)
def test_what_would_be_misread_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
