import pytest

from rnaseqmht.errors import InputError
from rnaseqmht.files import atomic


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
