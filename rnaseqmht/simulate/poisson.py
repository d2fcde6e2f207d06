"""Counts from the Poisson mixed model, as simulated in appendix D of the paper."""

import anndata
import numpy as np
import pandas as pd

from rnaseqmht.simulate.normal import alternatives


def two_patients(rng: np.random.Generator, *, m: int, null_share: float, n: int, effect: float) -> anndata.AnnData:
    """n samples, half from each of two patients, with tissues a and b in turn. ``var["truth"]`` marks the effects.

    The log mean is a standard normal draw for each patient and gene, plus `effect` in tissue b. The appendix names no
    intercept, so there is none and counts are low.
    """
    truth = alternatives(m, null_share)
    patient, tissue = np.divmod(np.arange(n), n // 2)[0], np.arange(n) % 2
    counts = rng.poisson(np.exp(rng.standard_normal((2, m))[patient] + effect * np.outer(tissue, truth)))
    samples = {"patient": np.array(["p1", "p2"])[patient], "tissue": np.array(["a", "b"])[tissue]}
    return anndata.AnnData(
        counts,
        obs=pd.DataFrame(samples, index=[f"sample{j}" for j in range(n)]),
        var=pd.DataFrame({"truth": truth}, index=[f"gene{i}" for i in range(m)]),
    )
