"""The PyMC engine against exact values, against the Laplace engine, and against pm.sample_smc.

python benchmarks/pymc_engine.py [reference] [agreement] [genomes] [--data ../shared/data]

Times are CPU seconds, summed over all processes, and include PyMC's start-up in each.
"""

import argparse
import logging
import os
import time
from importlib.metadata import version
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pymc as pm

import rnaseqmht as mht

VALUES = ["log_ml_null", "log_ml_alternative", "log_bf"]
TUMOUR, HRCC = ("tissue", "tumour", "normal"), ("treatment", "hrcc", "mock")


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def reference(data: Path, n_seeds: int = 20) -> None:
    """Both engines' errors on the exact table, and PyMC's stated error against its spread over seeds."""
    table = pd.read_csv(Path(__file__).parents[1] / "tests/model/paper_log_bf.tsv", sep="\t", index_col="gene")
    contrast, results = ("treated", "yes", "no"), []
    for (treated, term), rows in table.groupby(["treated", "random_term"]):
        samples = {"treated": np.where(np.array(treated.split(",")) == "1", "yes", "no"), "unit": [1, 1, 2, 2, 3, 3]}
        counts = np.array(rows["counts"].str.split(",").tolist(), float).T
        adata = anndata.AnnData(counts, pd.DataFrame(samples, list("abcdef")), rows[[]])
        fit = mht.fit(adata, f"~ treated + {term}", preset="paper")
        runs = [fit.bayes_factors(contrast, engine="pymc", seed=seed) for seed in range(n_seeds)]
        errors = np.array([(run[VALUES] - rows[VALUES]).abs().max(axis=1) for run in runs])
        columns = {
            "laplace": (fit.bayes_factors(contrast) - rows[VALUES]).abs().max(axis=1),
            "pymc, seed 0": errors[0],
            "pymc, any seed": errors.max(axis=0),
            "spread": np.std([run["log_bf"] for run in runs], axis=0, ddof=1),
            "stated": np.mean([run["log_bf_se"] for run in runs], axis=0),
        }
        results.append(pd.DataFrame(columns))
    result = pd.concat(results)
    print("Largest errors:", result.iloc[:, :3].groupby("gene").max().round(3), sep="\n")
    print("Root mean square over rows:", ((result[["spread", "stated"]] ** 2).mean() ** 0.5).round(4).to_dict())


def agreement(data: Path, n_genes: int = 500) -> None:
    """The engines' log_bf on random tested genes, under the default preset."""
    counts = pd.read_csv(data / "shock/counts.tsv.gz", sep="\t", index_col=0, dtype={0: str})
    samples = pd.read_csv(data / "shock/samples.tsv", sep="\t", index_col=0)
    shock = anndata.AnnData(counts[samples.index].T.to_numpy(), samples, counts[[]])
    for name, adata, design, contrast in [
        ("tuch", mht.datasets.tuch(), "~ tissue + (1|patient)", TUMOUR),
        ("arab", mht.datasets.arab(), "~ treatment + ar1(time)", HRCC),
        ("shock", shock, "~ time + (1|patient)", ("time", "T3", "T1")),
    ]:
        fit = mht.fit(adata, design, n_jobs=1)
        laplace, start = fit.bayes_factors(contrast).dropna().sample(n_genes, random_state=0), cpu_seconds()
        sampled = fit.bayes_factors(contrast, engine="pymc", genes=laplace.index)
        size = (sampled["log_bf"] - laplace["log_bf"]).abs()
        print(
            f"{name}: {(size < 0.1).mean():.1%} within 0.1; median {size.median():.3f}, largest {size.max():.3f}; "
            f"{(sampled['status'] != 'ok').sum()} unreliable; {(cpu_seconds() - start) / n_genes * 1e3:.0f} ms a gene"
        )


def smc_seconds(counts: np.ndarray, treated: np.ndarray, unit: np.ndarray, autoregressive: bool) -> float:
    """One chain of pm.sample_smc for each of the paper's models. It cannot take the flat intercept."""
    start = cpu_seconds()
    for alternative in False, True:
        with pm.Model():
            levels = pm.Normal("z", shape=3)
            if autoregressive:
                rho = pm.math.tanh(pm.Normal("logit", tau=0.15) / 2)
                second = rho * levels[0] + pm.math.sqrt(1 - rho**2) * levels[1]
                levels = pm.math.stack([levels[0], second, rho * second + pm.math.sqrt(1 - rho**2) * levels[2]])
            log_mean = pm.Normal("intercept", 0, 10) + levels[unit] / pm.math.sqrt(pm.Gamma("precision", 1, 5e-5))
            if alternative:
                log_mean += treated * pm.Normal("effect", tau=1e-3)
            pm.Poisson("y", pm.math.exp(log_mean), observed=counts)
            pm.sample_smc(chains=1, cores=1, random_seed=0, progressbar=False, compute_convergence_checks=False)
    return cpu_seconds() - start


def genomes(data: Path) -> None:
    """Every gene of the paper's two experiments, under its preset."""
    for name, adata, design, contrast, unit in [
        ("tuch", mht.datasets.tuch(), "~ tissue + (1|patient)", TUMOUR, "patient"),
        ("arab", mht.datasets.arab(), "~ treatment + ar1(time)", HRCC, "time"),
    ]:
        fit = mht.fit(adata, design, preset="paper")
        laplace, start, clock = fit.rank(contrast).tested, cpu_seconds(), time.perf_counter()
        sampled = fit.rank(contrast, engine="pymc").tested
        seconds, clock = cpu_seconds() - start, time.perf_counter() - clock
        size = (sampled["log_bf"] - laplace["log_bf"]).abs()
        print(f"{name}: {len(sampled):,} genes in {seconds:.0f} CPU s ({clock:.0f} s on the clock)")
        print(f"  {(size < 0.1).mean():.2%} within 0.1 of Laplace, largest {size.max():.2f}")
        print(f"  statuses {sampled['status'].value_counts().to_dict()}; top {list(sampled.index[:10])}")
        print(f"  same top 100, in order: {sampled.index[:100].equals(laplace.index[:100])}")

        treated, units = (adata.obs[contrast[0]] == contrast[1]).to_numpy(float), pd.factorize(adata.obs[unit])[0]
        genes = sampled.sample(4, random_state=0).index
        times = [smc_seconds(adata[:, gene].X.ravel(), treated, units, "ar1" in design) for gene in genes]
        smc, ours = np.median(times[1:]), seconds / len(sampled)  # the first fills PyTensor's cache
        print(f"  {ours * 1e3:.1f} ms a gene; pm.sample_smc {smc:.1f} s, {smc / ours:.0f} times as long", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (reference, agreement, genomes)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the folder that holds shock/")
    arguments = parser.parse_args()
    logging.getLogger("pymc").setLevel(logging.ERROR)
    print({name: version(name) for name in ("rnaseqmht", "pymc", "numpy")})
    for name in arguments.parts:
        parts[name](arguments.data)
