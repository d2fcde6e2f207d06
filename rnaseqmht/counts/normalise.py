"""Size factors, and which genes have enough reads to test."""

import numpy as np

MIN_COUNT = 5  # normalised reads that a tested gene has in as many samples as the smallest group holds
_GENES_USED = 4000
_ROUNDS = 5


def log_size_factors(counts: np.ndarray) -> np.ndarray:
    """Each sample's typical ratio to the average sample, from (samples, genes) counts; logs with mean zero.

    Ratios are winsorised, not logged, so zeros need no special care and a few huge genes have no pull.
    """
    size = np.maximum(counts.sum(axis=1), 0.5)
    for _ in range(_ROUNDS):
        size /= np.exp(np.log(size).mean())
        expected = size[:, None] * ((1 / size) @ counts / len(counts)) + 1e-9
        slack = 2 * np.sqrt(expected) + 1
        kept = np.clip(counts, expected / 1.6 - slack, expected * 1.6 + slack)
        weight = 1 / (1 + 0.05 * expected)  # mean / variance, for a biological variation of about 20%
        size *= np.maximum((kept * weight).sum(axis=1) / (expected * weight).sum(axis=1), 0.1)
    return np.log(size) - np.log(size).mean()


def representative_genes(counts: np.ndarray) -> np.ndarray:
    """A spread of the better-expressed genes, chosen by their counts alone."""
    totals = counts.sum(axis=0, dtype=float)
    order = ascending(counts, totals)
    order = order[totals[order] > 0]
    order = order[-max(int((totals >= MIN_COUNT * len(counts)).sum()), 200) :]
    return order[np.linspace(0, len(order) - 1, min(len(order), _GENES_USED)).round().astype(int)]


def ascending(counts: np.ndarray, key: np.ndarray) -> np.ndarray:
    """Genes in order of `key`, with ties broken in a way that depends on neither gene order nor sample order."""
    # Weights from the library sizes tell apart genes that have the same counts in different samples.
    libraries = counts.sum(axis=1, dtype=float)
    mixed = np.einsum("s,sg->g", np.sin(np.log(libraries).round(9) * 1e3), counts)
    return np.lexsort((mixed.round(6), key.astype(np.float32)))


def enough_reads(counts: np.ndarray, log_size: np.ndarray, design: np.ndarray) -> np.ndarray:
    """Which genes to test. The rule uses the size of the smallest group, but not who is in it."""
    leverage = (np.linalg.qr(design)[0] ** 2).sum(axis=1)
    smallest = np.clip(1 / leverage.max(), 2, 10)
    needed = MIN_COUNT * np.exp(log_size - np.median(log_size))
    return (counts >= needed[:, None]).sum(axis=0) >= np.floor(smallest + 1e-6)
