import gzip

import pytest


@pytest.fixture
def write(tmp_path):
    """Write a small file, in which "|" stands for a tab, and return its path."""

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = text.replace("|", "\t").encode()
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return path

    return write


@pytest.fixture
def formats(shared):
    return shared / "data" / "formats"
