"""A human or mouse sample's sex, from XIST and the genes of the Y chromosome."""

import numpy as np
import pandas as pd

# Symbol, Ensembl id and Entrez id, in human and then mouse.
XIST = ("XIST", "ENSG00000229807", "7503", "Xist", "ENSMUSG00000086503", "213742")
Y_GENES = (
    "RPS4Y1", "ENSG00000129824", "6192", "DDX3Y", "ENSG00000067048", "8653", "EIF1AY", "ENSG00000198692", "9086",
    "KDM5D", "ENSG00000012817", "8284", "UTY", "ENSG00000183878", "7404", "USP9Y", "ENSG00000114374", "8287",
    "Ddx3y", "ENSMUSG00000069045", "26900", "Eif2s3y", "ENSMUSG00000069049", "26908",
    "Kdm5d", "ENSMUSG00000056673", "20592", "Uty", "ENSMUSG00000068457", "22290",
)  # fmt: skip
WORDS = {
    **dict.fromkeys(["f", "female", "females", "woman", "women", "girl", "xx"], "female"),
    **dict.fromkeys(["m", "male", "males", "man", "men", "boy", "xy"], "male"),
}
EXPRESSED = 5.0  # reads per million
FEWEST_READS = 10
TRACE = 0.1  # of the level in samples that express them: reads of a gene that is absent come from misassignment


def sex_from_genes(counts: np.ndarray, reads: np.ndarray, names: list[pd.Index]) -> np.ndarray:
    """For each sample "female", "male", "both", or "" where the genes do not say. `names` are ids, and symbols."""
    found, on, off = _find(names), [], []
    for genes in found:
        total = counts[:, genes].sum(axis=1, dtype=float)
        rate = 1e6 * total / np.maximum(reads, 1)
        clear = (rate >= EXPRESSED) & (total >= FEWEST_READS)
        usual = np.quantile(rate[clear], 0.75) if clear.any() else 0.0
        on.append(clear & (rate > 2 * TRACE * usual))
        off.append(rate <= TRACE * usual if clear.any() else rate < EXPRESSED)
    # Cell lines and tumours lose XIST or the Y chromosome, so a silent gene alone decides nothing, unless XIST
    # was not counted at all and the Y genes are plain in other samples.
    silent = (reads * EXPRESSED >= 1e6) & (rate < EXPRESSED / 2) & on[1].any()
    female = (on[0] if len(found[0]) else silent) & off[1]
    return np.select([on[0] & on[1], on[1] & off[0], female], ["both", "male", "female"], "")


def _find(names: list[pd.Index]) -> tuple[list[int], list[int]]:
    """The positions of XIST and of the Y genes."""
    found: dict[int, bool] = {}
    for index in names:
        if len(index) and str(index[0]).startswith("ENS") and "." in str(index[0]):
            index = index.astype(str).str.replace(r"\.\d+$", "", regex=True)
        found |= {int(i): index[i] in XIST for i in np.flatnonzero(index.isin(XIST + Y_GENES))}
    return [i for i in found if found[i]], [i for i in found if not found[i]]


def recorded_sex(name: object, values: pd.Series) -> np.ndarray | None:
    """A column as "female", "male" or "", if it records sex."""
    if values.dtype.kind in "iufb":
        return None
    codes, levels = pd.factorize(values)
    if len(levels) > 12:
        return None
    words = [str(level).strip().casefold() for level in levels]
    read = np.array([*(WORDS.get(word, "") for word in words), ""])
    named = any(word in str(name).casefold() for word in ("sex", "gender"))
    # M and F can be anything; "male" and "female" cannot.
    plain = any(word in ("male", "female") for word in words)
    return read[codes] if (named or plain) and (read != "").any() else None
