import os
from pathlib import Path

import anndata
import pandas as pd
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

SHARED = Path(os.environ.get("RNASEQMHT_SHARED", Path(__file__).parents[2] / "shared"))


@pytest.fixture(scope="session")
def shared():
    """The folder of public data that lies beside the checkout."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the public datasets in ../shared/data, which are not part of the repository")
    return SHARED


@pytest.fixture
def originals(shared, monkeypatch):
    """Let `mht.datasets` find its files without a download."""
    monkeypatch.setenv("RNASEQMHT_DATA", str(shared / "data" / "originals"))


@pytest.fixture(scope="session")
def experiment(shared):
    """A function from the name of a real experiment to its AnnData."""

    def load(name):
        folder = shared / "data" / name
        counts = pd.read_csv(folder / "counts.tsv.gz", sep="\t", index_col=0, dtype={0: str})
        samples = pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0)
        return anndata.AnnData(counts[samples.index].T.to_numpy(), obs=samples, var=counts[[]])

    return load
