"""A small experiment with known answers."""

import numpy as np
import pandas as pd
from anndata import AnnData


def example(seed: int = 0) -> AnnData:
    """A simulated paired experiment: 2,000 genes in a control and a treated sample from each of six patients.

    A tenth of the genes respond to treatment. Patients differ, and a batch effect that the sample sheet does not
    record touches a third of the genes.

    Parameters
    ----------
    seed
        The same seed gives the same data.

    Returns
    -------
    AnnData
        ``obs`` has ``patient`` and ``condition``; ``var`` has ``symbol`` and ``true_log2_fc``.

    Examples
    --------
    >>> import rnaseqmht as mht
    >>> mht.datasets.example().shape
    (12, 2000)
    """
    rng, n_genes = np.random.default_rng(seed), 2000
    patient, treated = np.repeat(np.arange(6), 2), np.tile([0, 1], 6)
    effect = np.where(rng.random(n_genes) < 0.1, rng.normal(0, 1.2, n_genes), 0)
    spread = np.exp(rng.normal(np.log(0.2), 0.35, n_genes))
    batch = np.outer(rng.normal(size=12), (rng.random(n_genes) < 1 / 3) * rng.normal(0, 1.5, n_genes))
    noise = 1.3 * rng.normal(size=(6, n_genes))[patient] + rng.normal(size=(12, n_genes)) + batch
    log_mean = rng.normal(4.5, 1.8, n_genes) + rng.normal(0, 0.25, (12, 1)) + np.outer(treated, effect) * np.log(2)
    condition = np.array(["control", "treated"])[treated]
    samples = pd.DataFrame({"patient": [f"p{i + 1}" for i in patient], "condition": condition})
    genes = pd.DataFrame({"symbol": [f"SIM{i + 1}" for i in range(n_genes)], "true_log2_fc": effect})
    return AnnData(
        rng.poisson(np.exp(log_mean + spread * noise)),
        obs=samples.set_axis((samples["patient"] + "_" + samples["condition"]).tolist()),
        var=genes.set_axis([f"gene{i + 1:04}" for i in range(n_genes)]),
    )
