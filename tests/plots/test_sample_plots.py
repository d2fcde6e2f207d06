import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import rnaseqmht as mht
from rnaseqmht.cli import main

DESIGN = "~ condition + (1|patient)"


@pytest.fixture
def adata():
    adata = mht.datasets.example()
    adata.obs.loc[adata.obs_names[:2], "condition"] = ["treated", "control"]
    adata.obs_names = ["<img src=x>$_$", *adata.obs_names[1:]]
    yield adata
    plt.close("all")


def test_pca_of_an_anndata_shows_the_chosen_components_colours_and_shapes(adata):
    adata.layers["raw"], adata.X = adata.X, np.log1p(adata.X)
    ax = mht.pl.pca(adata, color="patient", shape="condition", components=(3, 1), layer="raw")
    assert ax.get_xlabel().startswith("PC3") and ax.get_ylabel().startswith("PC1")
    assert len({line.get_color() for line in ax.lines}) == 6 and len({line.get_marker() for line in ax.lines}) == 2
    x, y = np.concatenate([line.get_xydata() for line in ax.lines]).T
    assert len(x) == 12 and x.var() < y.var() and abs(x @ y) < 1e-6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"components": (1, 12)}, "from 1 to 11"),
        ({"shape": "patient"}, "4 shapes"),
        ({"color": "conditon"}, "Did you mean"),
        ({"corrected": True}, "depends on the test"),
    ],
)
def test_pca_refuses_what_it_cannot_draw(adata, options, message):
    with pytest.raises(mht.InputError, match=message):
        mht.pl.pca(adata, **options)


def test_the_other_plots_show_the_samples_numbers(adata):
    checks = mht.check_samples(adata, DESIGN)
    ax = mht.pl.library_sizes(adata)
    shown = dict(np.concatenate([line.get_xydata() for line in ax.lines[1:]]))
    reads = {label.get_text(): shown[place] for place, label in zip(ax.get_xticks(), ax.get_xticklabels(), strict=True)}
    assert reads == pytest.approx((adata.to_df().sum(axis=1) / 1e6).to_dict())
    apart = mht.pl.sample_distances(adata).images[0].get_array()
    assert apart.shape == (12, 12) and np.allclose(apart, apart.T) and np.allclose(apart.diagonal(), 0, atol=1e-6)
    shares = np.concatenate([line.get_xdata() for line in mht.pl.variance_explained(checks).lines[1:]])
    np.testing.assert_allclose(shares, 100 * checks.columns["share"])


def test_the_command_prints_the_swap_and_writes_a_report(adata, tmp_path):
    adata.to_df().T.to_csv(tmp_path / "counts.csv", index_label="gene")
    adata.obs.to_csv(tmp_path / "sheet.csv", index_label="sample")
    alone = ["check-samples", str(tmp_path / "counts.csv")]
    command = [*alone, "--samples", str(tmp_path / "sheet.csv"), "--design", DESIGN, "--out", str(tmp_path / "out")]
    result = CliRunner().invoke(main, command)
    assert result.exit_code == 0 and "2 of 12 samples stand out" in result.output
    assert pd.read_csv(tmp_path / "out/sample_checks.tsv", sep="\t")["kind"].dropna().tolist() == ["swap", "swap"]
    page = (tmp_path / "out/samples.html").read_text(encoding="utf-8")
    assert "a likely swap" in page and "&lt;img src=x&gt;" in page and "<img src=x>" not in page
    assert "--overwrite" in CliRunner().invoke(main, command).output
    assert "no sign of a wrong label" in CliRunner().invoke(main, [*alone, "--out", str(tmp_path / "bare")]).output
