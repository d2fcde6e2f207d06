# %% [markdown]
# # From single cells to pathways
#
# *Cells from several donors were stimulated or left alone. Which genes respond in each cell type, and which pathways
# do they belong to?*
#
# This vignette starts with cells in scanpy, sums them into samples, ranks each cell type, and tests pathways.
# Install scanpy to follow it.

# %%
import anndata
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scanpy as sc
import scipy.sparse

import rnaseqmht as mht

# %% [markdown]
# ## Simulated cells
#
# Six donors each give a control and a stimulated culture, with three cell types. Five made-up pathways have 40 genes
# each. Stimulation turns on `pathway_A` in every type, and turns down `pathway_B` in monocytes alone. Donors differ,
# and so do cultures, by chance.

# %%
rng = np.random.default_rng(2)
n_cells, n_genes, types = 6000, 1200, np.array(["B", "T", "monocyte"])
donor, stimulated, kind = rng.integers(6, size=n_cells), rng.integers(2, size=n_cells), rng.integers(3, size=n_cells)
genes = pd.Index([f"gene{i:04}" for i in range(n_genes)])
pathways = pd.DataFrame({"source": np.repeat([f"pathway_{x}" for x in "ABCDE"], 40), "target": genes[:200]})

log_mean = rng.normal(-1, 1, n_genes) + rng.normal(0, 0.5, (3, n_genes))[kind]
log_mean += rng.normal(0, 0.3, (6, n_genes))[donor] + rng.normal(0, 0.25, (6, 2, n_genes))[donor, stimulated]
log_mean[:, :40] += np.outer(stimulated, rng.uniform(0.5, 1.5, 40))
log_mean[:, 40:80] -= np.outer(stimulated * (kind == 2), rng.uniform(0.5, 1.5, 40))
counts = rng.poisson(np.exp(log_mean + rng.normal(0, 0.3, (n_cells, 1))))

obs = {"donor": [f"d{i}" for i in donor], "condition": np.where(stimulated, "stim", "ctrl"), "cell_type": types[kind]}
cells = anndata.AnnData(
    scipy.sparse.csr_matrix(counts, dtype=np.float32),
    obs=pd.DataFrame(obs, dtype="category").rename(index="cell{}".format),
    var=pd.DataFrame(index=genes),
)

# %% [markdown]
# ## Keep the counts
#
# scanpy normalises in place. Copy the raw counts to a layer first, since the model needs them.

# %% alt="Principal components of the cells, coloured by cell type and by condition"
cells.layers["counts"] = cells.X.copy()
sc.pp.normalize_total(cells)
sc.pp.log1p(cells)
sc.pp.pca(cells, n_comps=10)

figure, axes = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
for ax, column in zip(axes, ["cell_type", "condition"], strict=True):
    sc.pl.pca(cells, color=column, ax=ax, show=False)
plt.show()

# %% [markdown]
# ## Sum the cells of each sample
#
# The cells of one culture share its accidents, so they are not replicates. Summing them leaves one sample for each
# donor, condition and cell type. `min_cells` drops sums of too few cells to be informative.

# %%
samples = mht.pseudobulk(cells, by=["donor", "condition", "cell_type"], layer="counts", min_cells=10)
print(samples.obs.head(4))

# %% [markdown]
# ## Rank each cell type
#
# `by=` ranks each type apart, with its own normalisation and variances, and gathers the rankings in one result.

# %%
contrasts = {"stimulation": ("condition", "stim", "ctrl")}
results = mht.rank_all(samples, "~ condition + (1|donor)", contrasts, by="cell_type")
print(results)

# %%
rankings = {name: results[name, "stimulation"] for name in results.groups}
print(rankings["monocyte"])

# %% alt="A volcano plot for each cell type, with the significant genes in colour"
figure, axes = plt.subplots(1, 3, figsize=(11, 3.8), sharex=True, sharey=True, layout="constrained")
for ax, (name, ranking) in zip(axes, rankings.items(), strict=True):
    mht.pl.volcano(ranking, labels=0, ax=ax)
    ax.set_title(name)
    ax.get_legend().remove()
plt.show()

# %% [markdown]
# Compare a test that treats each monocyte as a replicate. It finds the real changes, but it also finds the chance
# differences between these particular cultures, which would not recur with new donors.

# %%
monocytes = cells[cells.obs["cell_type"] == "monocyte"].copy()
sc.tl.rank_genes_groups(monocytes, "condition", groups=["stim"], reference="ctrl", method="t-test")
calls = {
    "cells as replicates": sc.get.rank_genes_groups_df(monocytes, "stim").set_index("names")["pvals_adj"] <= 0.05,
    "donors as replicates": rankings["monocyte"].table["significant"],
}
for name, significant in calls.items():
    score = mht.metrics.outcomes(np.arange(n_genes) < 80, significant.loc[genes])
    print(f"{name}: {score.calls} calls, {score.fdp:.0%} of them false")

# %% [markdown]
# ## Pathways
#
# The genes of a pathway vary together from culture to culture, just as the cells of a culture do. A test that takes
# them as independent, as most enrichment tools do, finds pathways between any two sets of samples. `gene_sets` allows
# for that. With real data, `pathways` would be a GMT file, or a table such as decoupler's `dc.op.hallmark()`.

# %%
found = results.gene_sets(pathways)
print(found.query("significant")[["group", "set", "direction", "log2_fc", "qvalue"]].to_string(index=False))

# %% alt="The score of each pathway in each cell type, with a dot where it is significant"
mht.pl.gene_sets(results, found)
plt.show()

# %% [markdown]
# The two planted pathways stand out, each in its own cell types. One gene of the second shows the same:

# %% alt="One gene's counts in each cell type, in control and stimulated cultures"
mht.pl.gene_across(results, "gene0050")
plt.show()

# %% [markdown]
# ## Back to scanpy
#
# `add_to` stores a ranking where scanpy's functions look for one, and it is saved with the AnnData.

# %%
monocyte_samples = samples[samples.obs["cell_type"] == "monocyte"].copy()
rankings["monocyte"].add_to(monocyte_samples)
print(sc.get.rank_genes_groups_df(monocyte_samples, group="stim").head(3))

# %% [markdown]
# ## References
#
# - Cabras S, Castellanos Nueda ME (2024). Transfer learning in multiple hypothesis testing. *Entropy* 26:49.
# - The documentation of [scanpy](https://scanpy.readthedocs.io).
