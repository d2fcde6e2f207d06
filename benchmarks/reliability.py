"""Do the probabilities and intervals mean what they say? Simulates experiments that training never saw.

python benchmarks/reliability.py [--experiments 300] [--figure docs/figures/reliability.png]
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import rnaseqmht as mht
from rnaseqmht.simulate.counts import Biology, Effects, simulate_counts
from rnaseqmht.simulate.designs import Layout, make_design

GENES = 3000
EDGES = [0.05, 0.15, 0.3, 0.45, 0.55, 0.65, 0.75, 0.85, 0.93, 0.97, 0.985, 0.995]


def own_simulator(rng: np.random.Generator, n: int) -> tuple[anndata.AnnData, Layout]:
    layout, biology = (
        make_design(rng.choice(["two_groups", "two_groups", "batch", "paired"]), n, rng),
        Biology.random(rng),
    )
    effects = Effects.random(rng, biology.variation * np.sqrt(2 / n))
    return simulate_counts(rng, layout, GENES, biology, effects), layout


def negative_binomial(rng: np.random.Generator, n: int) -> tuple[anndata.AnnData, Layout]:
    """The model of edgeR and DESeq2, which neither the fit nor the training set uses."""
    layout, mean = make_design("two_groups", n, rng), np.exp(rng.normal(4.5, 1.8, GENES))
    dispersion = (rng.uniform(0.01, 0.2) + 1 / mean) * np.exp(rng.normal(0, 0.6, GENES))
    effect = (rng.random(GENES) < rng.choice([0, 0.02, 0.1, 0.2, 0.4])) * rng.normal(0, rng.uniform(0.7, 2), GENES)
    means = mean * 2 ** ((layout.tested - 0.5) * effect) * np.exp(rng.normal(0, 0.3, (len(layout.samples), 1)))
    counts = rng.poisson(rng.gamma(1 / dispersion, means * dispersion))
    var = pd.DataFrame({"true_log2_fc": effect}).rename(index=str)
    return anndata.AnnData(counts, obs=layout.samples.rename(index=str), var=var), layout


def tested_genes(simulate: Callable, experiments: int) -> pd.DataFrame:
    tables = []
    for seed in range(experiments):
        rng = np.random.default_rng([2027, seed])
        adata, layout = simulate(rng, rng.choice([3, 4, 6, 12]))
        tables.append(mht.rank_genes(adata, layout.formula, **layout.test).tested.assign(experiment=seed))
    genes = pd.concat(tables, ignore_index=True)
    truth = genes["true_log2_fc"]
    return genes.assign(
        changed=truth != 0,
        covered=truth.between(genes["log2_fc_low"], genes["log2_fc_high"]),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--experiments", type=int, default=300)
    parser.add_argument("--figure", type=Path)
    options = parser.parse_args()

    figure = Figure((4.6, 4.4), layout="constrained")
    axes = figure.subplots()
    axes.fill_between([0, 1], [-0.05, 0.95], [0.05, 1.05], color="0.9", label="within 0.05")
    for name, simulate, colour in [
        ("hidden factors, heavy tails", own_simulator, "#0072B2"),
        ("negative binomial", negative_binomial, "#D55E00"),
    ]:
        genes = tested_genes(simulate, options.experiments)
        bins = genes.groupby(pd.cut(genes["probability"], EDGES), observed=True)[["probability", "changed"]].mean()
        axes.plot(bins["probability"], bins["changed"], "o-", color=colour, markersize=4, label=name)
        called = genes[genes["significant"]]
        with_effects = genes.loc[genes["changed"], "experiment"].unique()
        false = (1 - called.groupby("experiment")["changed"].mean()).reindex(with_effects, fill_value=0)
        gap = (bins["changed"] - bins["probability"])[bins["probability"] > 0.48].abs().max()
        print(name, bins.round(3).to_string(), f"largest gap from 0.5 up: {gap:.3f}", sep="\n")
        print(f"false discovery rate, in experiments with effects: {false.mean():.3f}")
        for which, rows in {
            "genes with an effect": genes[genes["changed"]],
            "called genes": called,
            "all": genes,
        }.items():
            print(f"interval coverage, {which}: {rows['covered'].mean():.3f}")
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="probability given", ylabel="share with a true effect")
    axes.legend(frameon=False)
    if options.figure:
        figure.savefig(options.figure, dpi=130)


if __name__ == "__main__":
    main()
