"""How far `check_calibration` and `train_network` can be trusted, on simulations whose true answers are known.

python benchmarks/calibration_check.py [--experiments 3] [--genes 4000] [--seed 0]

Power is among tested genes. The prediction for all effects applies the check's table, by effect size and read depth,
to the true effects. The worst error is that of a single experiment.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.special import ndtr

import rnaseqmht as mht
from rnaseqmht.analysis.calibration import power_cells
from rnaseqmht.simulate.counts import Biology, Effects, simulate_counts
from rnaseqmht.simulate.designs import make_design

REPEATS = 5
HIDDEN = Biology(tail_df=6, n_factors=10, factor_strength=4, uneven=0.15)
POWER = {
    "3 a group": ("two_groups", 3, Biology(), Effects()),
    "8 a group": ("two_groups", 8, Biology(), Effects()),
    "5 a group, 30% of genes change": ("two_groups", 5, Biology(), Effects(share=0.3)),
    "5 a group, heavy-tailed effects": ("two_groups", 5, Biology(), Effects(tail_df=3)),
    "5 a group, no small effects": ("two_groups", 5, Biology(), Effects(size=1, gap=0.7)),
    "6 a group, hidden factors": ("two_groups", 6, HIDDEN, Effects()),
    "An interaction, 4 a cell": ("interaction", 4, Biology(), Effects(size=1)),
    "5 pairs": ("paired", 5, Biology(), Effects()),
    "5 subjects a group, repeated": ("between", 5, Biology(), Effects()),
}


def trial(scenario: tuple, n_genes: int, rng: np.random.Generator, formula: str | None = None) -> dict[str, float]:
    kind, n, biology, effects = scenario
    layout = make_design(kind, n, rng)
    adata = simulate_counts(rng, layout, n_genes, biology, effects)
    arguments = {"design": formula or layout.formula, "n_jobs": 1, **layout.test}
    table = mht.rank_genes(adata, **arguments).tested
    check = mht.check_calibration(adata, repeats=REPEATS, **arguments)
    truth, called = table["true_log2_fc"], table["significant"]
    right, real = truth * table["log2_fc"] > 0, truth != 0
    cells = power_cells(truth[real].abs(), table["mean_count"][real])
    return {
        "true_all": (called & right)[real].mean(),
        "all": cells.merge(check.power)["power"].mean(),
        "true_twofold": (called & right)[truth.abs() >= 1].mean(),
        "twofold": check.twofold_power,
        "true_fdr": (called & ~right).sum() / max(called.sum(), 1),
        "fdr": check.fdr,
        "warned": "too many" in check.summary,
    }


def inflated(rng: np.random.Generator, n_tests: int) -> tuple[np.ndarray, np.ndarray]:
    """The truth, and p-values from statistics whose null is half as wide again as the test supposes."""
    truth = rng.random(n_tests) < 0.1
    return truth, 2 * ndtr(-np.abs(rng.normal(6 * truth, 1.5)))


def transfer(n_tests: int, rng: np.random.Generator) -> None:
    (truth, pvalues), *fresh = (inflated(rng, n_tests) for _ in range(21))
    methods = {
        "Benjamini-Hochberg": {"method": "bh"},
        "The pretrained network": {},
        "Fine-tuned on one labelled problem": {"network": mht.train_network(truth, pvalues=pvalues)},
    }
    print("\n| On 20 fresh problems with an inflated null | FDR | Power |\n|---|---|---|")
    for name, options in methods.items():
        found = [mht.metrics.outcomes(real, mht.classify(pvalues=p, **options)["significant"]) for real, p in fresh]
        print(f"| {name} | {np.mean([one.fdp for one in found]):.3f} | {np.mean([one.power for one in found]):.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experiments", type=int, default=3)
    parser.add_argument("--genes", type=int, default=4000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    def trials(scenario: tuple, formula: str | None = None) -> pd.DataFrame:
        rng = np.random.default_rng(options.seed)
        return pd.DataFrame(trial(scenario, options.genes, rng, formula) for _ in range(options.experiments))

    print(f"Means of {options.experiments} experiments of {options.genes:,} genes; {REPEATS} repeats a check.\n")
    against = "Predicted | Worst error"
    print(f"| Experiment | Power, all effects | {against} | Twofold or more | {against} | Alarms |")
    print("|---|---|---|---|---|---|---|---|")
    for name, scenario in POWER.items():
        runs = trials(scenario)
        pairs = [(runs[f"true_{which}"], runs[which]) for which in ("all", "twofold")]
        cells = [f"{true.mean():.2f} | {told.mean():.2f} | {(told - true).abs().max():.2f}" for true, told in pairs]
        print(f"| {name} | {' | '.join(cells)} | {runs['warned'].sum()} of {len(runs)} |", flush=True)

    print("\n| Subjects a group | Design | True share false | The check's | Alarms |\n|---|---|---|---|---|")
    for n in 3, 6:
        for formula in "~ group", "~ group + (1|subject)":
            runs = trials(("between", n, Biology(), Effects()), formula)
            shown = formula.replace("|", r"\|")
            print(
                f"| {n} | `{shown}` | {runs['true_fdr'].mean():.3f} | {runs['fdr'].mean():.3f} | "
                f"{runs['warned'].sum()} of {len(runs)} |",
                flush=True,
            )
    transfer(options.genes, np.random.default_rng(options.seed))


if __name__ == "__main__":
    main()
