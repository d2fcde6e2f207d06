"""Time rnaseqmht and its peers on the same inputs and cores, and print Markdown tables of ratios and peak memory.

python benchmarks/speed.py [--data FOLDER] [--only NAME ...] [--against METHOD ...]

FOLDER holds real experiments as NAME/counts.tsv.gz and NAME/samples.tsv; without it only simulated inputs are timed.
Each contender has its own process and, once warm, its best time counts. All get the same, already filtered, genes.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import peers

import rnaseqmht as mht
from rnaseqmht.simulate.counts import Biology, Effects, simulate_counts
from rnaseqmht.simulate.designs import Layout, make_design

FIXED = ["edgepython", "voom", "edgeR", "DESeq2", "pylimma", "PyDESeq2"]
PAIRED = ["edgepython", "voomLmFit", "glmmTMB", "DESeq2", "PyDESeq2"]
# name: the tested column, its reference level, the design, and the peers
REAL = {
    "tuch": ("tissue", "normal", "~ group + (1|subject)", PAIRED),
    "shock": ("time", "T1", "~ group + (1|subject)", PAIRED[:3]),
    "arab": ("treatment", "mock", "~ group + ar1(time)", ["DESeq2"]),
    "pickrell": ("sex", "female", "~ group", FIXED[:4]),
    "cheung": ("sex", "female", "~ group", FIXED[:2]),
    "mammary": ("cell_type", "basal", "~ group", FIXED[:2]),
    "yeast48": ("strain", "WT", "~ group", FIXED[:2]),
}
SIMULATED = {
    "6": ("two_groups", 6, FIXED),
    "69": ("two_groups", 69, FIXED[:4]),
    "1000": ("two_groups", 1000, [*FIXED[:2], "DESeq2"]),
    "crossed": ("crossed", 12, ["glmmTMB"]),
    "ar1": ("ar1", 6, ["glmmTMB"]),
}


def simulate(kind: str, n: int, n_genes: int) -> tuple[anndata.AnnData, str]:
    rng = np.random.default_rng(1)
    if kind == "two_groups":
        b = np.arange(n) % 2
        layout = Layout(pd.DataFrame({"group": np.array(["a", "b"])[b]}), "~ group", b[:, None].astype(float))
    else:
        layout = make_design(kind, n, rng)
    biology = Biology(depth=6.5, variation=0.35, tail_df=8, n_factors=10, factor_strength=2)
    return simulate_counts(rng, layout, n_genes, biology, Effects()), layout.formula


def real(folder: Path, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    column, reference, *_ = REAL[name]
    samples = pd.read_csv(folder / name / "samples.tsv", sep="\t", index_col=0).rename(columns={"patient": "subject"})
    counts = pd.read_csv(folder / name / "counts.tsv.gz", sep="\t", index_col=0)[samples.index]
    counts = counts[(counts >= 10).sum(axis=1) >= min(10, len(samples) // 2)]
    return counts, samples.assign(group=np.where(samples[column] == reference, "a", "b"))


def inputs(folder: Path | None, only: list[str]) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame, str, list[str]]]:
    for name, (kind, n, methods) in SIMULATED.items():
        if name in only:
            adata, design = simulate(kind, n, 20_000)
            yield f"simulated, `{design}`".replace("|", r"\|"), adata.to_df().T, adata.obs, design, methods
    for name, (*_, design, methods) in REAL.items():
        if folder and name in only:
            yield name, *real(folder, name), design, methods


def side_by_side(scratch: Path, folder: Path | None, only: list[str], against: list[str] | None) -> None:
    print("| Input | Genes x samples | Method | Seconds | Times ours | Peak MB |\n|---|---|---|--:|--:|--:|")
    for i, (name, counts, samples, design, methods) in enumerate(inputs(folder, only)):
        samples = samples.assign(library_size=counts.sum())
        whole, size = peers.store(scratch / str(i), counts, samples, design), "{:,} x {:,}".format(*counts.shape)
        ours = None
        for method in ["paper preset" if name == "arab" else "rnaseqmht", *methods]:
            if ours and against is not None and method not in against:
                continue
            # These would take hours. They fit gene by gene, so a spread of genes is timed and scaled up.
            part = 10 if method == "glmmTMB" else 1000 if method == "DESeq2" and len(samples) > 500 else len(counts)
            some = counts.iloc[:: len(counts) // part][:part]
            problem = whole if part == len(counts) else peers.store(scratch / f"{i}{method}", some, samples, design)
            seconds, megabytes = peers.run(method, [problem], repeats=2 if method in peers.IN_R else 6)
            seconds *= len(counts) / part
            lead, ours = "| | |" if ours else f"| {name} | {size} |", ours or seconds
            method += f" (scaled from {part:,} genes)" * (part < len(counts))
            print(f"{lead} {method} | {seconds:,.2f} | {seconds / ours:,.1f} | {megabytes:,.0f} |", flush=True)


def best(function: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def processes(scratch: Path, folder: Path) -> None:
    """Whole processes, as a user waits for them."""
    problem = peers.store(scratch / "whole", *real(folder, "tuch"), REAL["tuch"][2])
    python = [sys.executable, "-m", "rnaseqmht"]
    rank = [*python, "rank", problem / "counts.tsv", "--samples", problem / "samples.tsv", "--design", REAL["tuch"][2]]
    rank += ["--contrast", *peers.CONTRAST, "--out", scratch / "out", "--overwrite"]

    def seconds(command: list, repeats: int = 3, **variables: str) -> float:
        return best(
            partial(subprocess.run, command, check=True, capture_output=True, env=os.environ | variables), repeats
        )

    def cold(method: str) -> float:
        return seconds(peers.command(method, [problem]), 1, NUMBA_CACHE_DIR=str(scratch / f"cache{method}"))

    pandas = seconds([sys.executable, "-c", "import pandas"])
    rows = {
        "`rnaseqmht rank` on tuch, with the report | Rscript with voom": (
            seconds(rank), seconds(peers.command("voom", [problem]))
        ),
        "First run on tuch, with compilation | edgepython's": (cold("rnaseqmht"), cold("edgepython")),
        "`import rnaseqmht` | `import pandas`": (seconds([sys.executable, "-c", "import rnaseqmht"]), pandas),
        "`rnaseqmht --help` | `import pandas`": (seconds([*python, "--help"]), pandas),
    }  # fmt: skip
    print("\n| Process | Against | Ours, seconds | Theirs | Ratio |\n|---|---|--:|--:|--:|")
    for name, (ours, theirs) in rows.items():
        print(f"| {name} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f} |", flush=True)


def whole_study(folder: Path) -> None:
    """Ten contrasts from one fit, and the longer jobs that follow an analysis."""
    import edgepython as ep

    counts = pd.read_csv(folder / "tcell_time" / "counts.tsv.gz", sep="\t", index_col=0)
    sheet = pd.read_csv(folder / "tcell_time" / "samples.tsv", sep="\t", index_col=0)
    sheet["group"] = sheet["condition"] + sheet["hours"].astype(str)
    counts = counts.loc[(counts >= 10).sum(axis=1) >= 4, sheet.index]
    adata, (baseline, *levels) = anndata.AnnData(counts.T.to_numpy(), sheet, counts[[]]), sheet["group"].unique()
    matrix = np.c_[
        np.ones(len(sheet)), pd.get_dummies(sheet["group"])[levels], pd.get_dummies(sheet["donor"]).iloc[:, 1:]
    ]

    def theirs() -> None:
        fit = ep.glm_ql_fit(ep.calc_norm_factors(ep.make_dgelist(counts=counts)), matrix.astype(float), robust=True)
        for column in range(len(levels)):
            ep.top_tags(ep.glm_ql_ftest(fit, coef=1 + column), n=len(counts))

    ours = best(partial(mht.rank_all, adata, "~ group + (1|donor)", mht.pairwise("group", against=baseline)))
    peer = best(theirs)
    print("\n| Job | Genes x samples | Seconds | edgepython's | Ratio |\n|---|---|--:|--:|--:|")
    job = f"{len(levels)} contrasts of tcell_time | {len(counts):,} x {len(sheet)}"
    print(f"| {job} | {ours:.2f} | {peer:.2f} | {peer / ours:.1f} |")
    adata, design = simulate("two_groups", 77, 32_000)
    ranking = mht.rank_genes(adata, design, peers.CONTRAST)
    with tempfile.TemporaryDirectory() as scratch:
        jobs = {
            "A workbook": partial(ranking.write, Path(scratch, "results.xlsx")),
            "`check_calibration`": partial(mht.check_calibration, adata, design, peers.CONTRAST),
        }
        for name, job in jobs.items():
            print(f"| {name} | 32,000 x 77 | {best(job, 2):.2f} | | |", flush=True)


def _alone(n_subjects: int, visits: int, n_genes: int) -> tuple[float, float]:
    """Seconds and peak megabytes of one analysis, with the counts made a block at a time to keep the peak ours."""
    rng, n = np.random.default_rng(2), n_subjects * visits
    subject, b = np.arange(n) // visits, np.arange(n) % 2
    samples = pd.DataFrame({"group": np.array(["a", "b"])[b], "subject": [f"s{s}" for s in subject]})
    counts, factors = np.empty((n, n_genes), np.int32), rng.normal(size=(n, 3))
    for block in np.array_split(counts, n_genes // 1000, axis=1):
        g = block.shape[1]
        noise = rng.normal(size=(n, g)) + rng.normal(size=(n_subjects, g))[subject] + factors @ rng.normal(size=(3, g))
        effect = np.outer(b, (rng.random(g) < 0.1) * rng.normal(0, 0.5, g))
        block[:] = rng.poisson(np.exp(rng.normal(5.5, 1.5, g) + noise * np.exp(rng.normal(-2, 0.3, g)) + effect))
    adata, design = anndata.AnnData(counts, obs=samples.rename(index=str)), "~ group" + " + (1|subject)" * (visits > 1)
    mht.rank_genes(adata[:12, :300], design, peers.CONTRAST)
    return best(partial(mht.rank_genes, adata, design, peers.CONTRAST), 1 + (counts.size < 1e7)), peers.peak_megabytes()


def scaling() -> None:
    print("\n| Genes | Samples | Subjects | Seconds | Peak MB |\n|--:|--:|--:|--:|--:|")
    for size in (100, 1, 6000), (100, 1, 60_000), (1000, 1, 6000), (50, 4, 6000), (500, 4, 6000), (500, 4, 60_000):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            seconds, megabytes = pool.submit(_alone, *size).result()
        subjects = f"{size[0]:,}" * (size[1] > 1)
        print(f"| {size[2]:,} | {size[0] * size[1]:,} | {subjects} | {seconds:.2f} | {megabytes:,.0f} |", flush=True)


def main() -> None:
    parts = [*SIMULATED, *REAL, "processes", "study", "scaling"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--against", nargs="*", choices=[*peers.IN_R, *peers.IN_PYTHON])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        side_by_side(Path(scratch), options.data, options.only, options.against)
        if options.data and "processes" in options.only:
            processes(Path(scratch), options.data)
    if options.data and "study" in options.only:
        whole_study(options.data)
    if "scaling" in options.only:
        scaling()


if __name__ == "__main__":
    main()
