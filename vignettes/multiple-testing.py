# %% [markdown]
# # Multiple testing on any p-values
#
# *I have thousands of p-values from some other test. Which are significant, and what if the p-values themselves are
# too optimistic?*
#
# The last stage of `rank_genes` works alone, on tests of any kind. This vignette compares it with the classical
# procedures, and then trains it on a calibration experiment. All the data are simulated.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import rnaseqmht as mht

# %% [markdown]
# ## A simulated assay
#
# The assay measures 4,000 features in two groups of ten samples, and a tenth of the features differ. If the groups are
# run on separate plates, each feature also gets a plate effect, of which the t-test knows nothing.

# %%
rng = np.random.default_rng(3)


def assay(plate_sd=0.0):
    truth = rng.random(4000) < 0.1
    shift = truth * rng.choice([-1, 1], 4000) * rng.uniform(1, 3, 4000) + rng.normal(0, plate_sd, 4000)
    tests = mht.normal_tests(rng.normal(shift, 1, (10, 4000)), rng.normal(0, 1, (10, 4000)))
    return truth, tests["pvalue"]


truth, pvalues = assay()

# %% [markdown]
# ## Make the calls
#
# Give `classify` every test that was made. It reads the whole sorted sequence, so a list that was already filtered
# would mislead it. The result is in the order of the input.

# %%
calls = mht.classify(pvalues=pvalues, fdr=0.05)
print(calls.assign(pvalue=pvalues).sort_values("pvalue").iloc[[0, 200, 400, 600]])

# %% [markdown]
# ## Compare the procedures
#
# An error rate is a mean over experiments, so we score each method on 20 of them.


# %%
def score(experiments, **options):
    outcomes = [mht.metrics.outcomes(t, mht.classify(pvalues=p, **options)["significant"]) for t, p in experiments]
    return pd.DataFrame([{"calls": o.calls, "false share": o.fdp, "power": o.power} for o in outcomes]).mean()


clean = [assay() for _ in range(20)]
methods = ["uncorrected", "bonferroni", "bh", "storey", "paper", "calibrated"]
print(pd.DataFrame({method: score(clean, method=method) for method in methods}).T.round(3))

# %% [markdown]
# Without correction many calls are false. Bonferroni guards against even one false call, and pays in power. `bh`,
# `storey` and the `calibrated` network all aim at a false share of 5%. With independent tests and valid p-values, as
# here, there is little to choose between them. The `paper` network is there to reproduce the publication, and controls
# no error rate.
#
# ## When the p-values are wrong
#
# Now run the groups on separate plates. The p-values of unchanged features should be uniform, and no longer are.

# %% alt="Histograms of the p-values of unchanged features, without and with plate effects"
known_truth, known_pvalues = assay(plate_sd=0.5)

figure, axes = plt.subplots(1, 2, figsize=(9, 3.2), sharey=True, layout="constrained")
nulls = {"One plate": pvalues[~truth], "Separate plates": known_pvalues[~known_truth]}
for ax, (title, null) in zip(axes, nulls.items(), strict=True):
    ax.hist(null, bins=20, range=(0, 1), color="#0072B2", edgecolor="white")
    ax.set(title=title, xlabel="p-value")
axes[0].set_ylabel("Unchanged features")
plt.show()

# %% [markdown]
# From the p-values alone, this cannot be told from many small, real effects. A calibration experiment can tell: one run
# of the same assay in which the truth is known, say from spike-ins. `train_network` adapts the network to it.

# %%
network = mht.train_network(known_truth, pvalues=known_pvalues)
network.save("assay.safetensors")

# %% [markdown]
# Judge the new network on fresh experiments, never on the one that trained it.

# %%
fresh = [assay(plate_sd=0.5) for _ in range(20)]
choices = {"bh": {"method": "bh"}, "pretrained": {}, "trained on the assay": {"network": "assay.safetensors"}}
print(pd.DataFrame({name: score(fresh, **options) for name, options in choices.items()}).T.round(3))

# %% [markdown]
# BH and the pretrained network both trust the p-values, and both make far too many false calls. The network can do
# worse than BH, since it takes the excess of small p-values to mean that many features differ. The trained network
# comes much nearer to the rate that was asked for, at a cost in power. It changes where the list ends, not its order,
# and it suits only tests that are made in the same way. Mixing the groups across plates would be better still.
#
# [Multiple testing](../docs/multiple-testing.md) lists all the methods, and [Calibration](../docs/calibration.md) shows
# how to train on counts.
#
# ## References
#
# - Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and powerful approach to multiple
#   testing. *Journal of the Royal Statistical Society B* 57:289.
# - Cabras S, Castellanos Nueda ME (2024). Transfer learning in multiple hypothesis testing. *Entropy* 26:49.
# - Conejo Villalobos CA (2021). *Application of convolutional neural networks in the multiple testing problem.*
#   Master's thesis, Universidad Carlos III de Madrid.
