import pandas as pd
import pytest

from rnaseqmht.errors import InputError
from rnaseqmht.files import atomic, write_delimited


def test_the_old_file_stays_until_the_new_one_is_whole(tmp_path):
    path = tmp_path / "results.tsv"
    path.write_text("old")
    with atomic(path) as temporary:
        temporary.write_text("new")
        assert path.read_text() == "old"
    assert path.read_text() == "new"
    assert list(tmp_path.iterdir()) == [path]


def test_a_failure_leaves_nothing_behind(tmp_path):
    with pytest.raises(KeyboardInterrupt), atomic(tmp_path / "results.tsv") as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "cause"), [("absent/results.tsv", "no folder"), (".", "is a folder")])
def test_a_path_that_cannot_be_written_is_refused_at_once(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause), atomic(tmp_path / name):
        pytest.fail("the block must not start")


@pytest.mark.parametrize("kind", [object, "string", "category"])
@pytest.mark.parametrize("line_break", ["\r", "\n", "\r\n", "\u2028"])
def test_a_line_break_in_a_name_does_not_split_a_row(line_break, kind, tmp_path):
    name = f"a{line_break}b"
    table = pd.DataFrame({name: pd.array([name, None], kind), "n": [1.5, 2]}, pd.Index([name, "c"], name="id"))
    write_delimited(table, tmp_path / "table.tsv", "\t")
    assert (tmp_path / "table.tsv").read_text().splitlines() == ["id\ta b\tn", "a b\ta b\t1.5", "c\t\t2.0"]
    write_delimited(table["n"], tmp_path / "scores.rnk", "\t", header=False)
    assert (tmp_path / "scores.rnk").read_text().splitlines() == ["a b\t1.5", "c\t2.0"]
    assert table.iloc[0, 0] == name
