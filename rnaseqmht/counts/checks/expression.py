"""The bounded view of the counts that every check reads."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rnaseqmht.counts.normalise import log_size_factors

SPREAD_GENES, VARIABLE_GENES, SIZE_GENES = 1500, 500, 500
EXPRESSED = 10  # mean reads
PSEUDOCOUNT = 5.0
FEWEST_GENES = 50  # with fewer, only sex and depth are checked
_SCREENED_SAMPLES = 64  # that choose the variable genes


@dataclass(frozen=True)
class Expression:
    """A spread of the expressed genes, and then the most variable of the others. No label helps to choose them."""

    counts: np.ndarray  # (samples, spread genes), by rising mean
    logs: np.ndarray  # (samples, all chosen genes): natural logs of normalised counts, centred by gene
    size: np.ndarray  # (samples,) size factors, with median 1
    reads: np.ndarray  # (samples,) over all genes

    @classmethod
    def of(cls, counts: np.ndarray) -> Self:
        reads, totals = counts.sum(axis=1, dtype=float), counts.sum(axis=0, dtype=float)
        wanted = max(int((totals >= EXPRESSED * len(counts)).sum()), min(200, int((totals > 0).sum())), 1)
        genes = np.argpartition(totals, -wanted)[-wanted:]
        # Ties in the total are broken by the gene's own counts, so that the order of the genes does not matter.
        genes = genes[np.argsort(totals[genes] + 1 / (2.0 + counts[reads.argmax(), genes]))]
        spread = evenly(len(genes), SPREAD_GENES)
        chosen = counts[:, genes[spread]].astype(float)
        size = np.exp(log_size_factors(chosen[:, evenly(len(spread), SIZE_GENES)]))
        size /= np.median(size)

        others, screened = np.delete(genes, spread), np.argsort(reads)[evenly(len(reads), _SCREENED_SAMPLES)]
        if len(others) > VARIABLE_GENES:
            variance = _logs(counts[screened].take(others, axis=1).astype(np.float32), size[screened]).var(axis=0)
            others = others[np.argpartition(variance, -VARIABLE_GENES)[-VARIABLE_GENES:]]
        logs = _logs(np.c_[chosen, counts[:, others]], size)
        return cls(chosen, logs - logs.mean(axis=0), size, reads)

    @property
    def spread_logs(self) -> np.ndarray:
        return self.logs[:, : self.counts.shape[1]]


def evenly(length: int, most: int) -> np.ndarray:
    """At most `most` evenly spaced positions."""
    return np.linspace(0, length - 1, min(length, most)).round().astype(int)


def _logs(counts: np.ndarray, size: np.ndarray) -> np.ndarray:
    return np.log(counts / size[:, None].astype(counts.dtype) + PSEUDOCOUNT)


def squared_distances(values: np.ndarray) -> np.ndarray:
    """(samples, samples): the sum over genes of squared differences."""
    gram = values @ values.T
    lengths = gram.diagonal()
    return np.maximum(lengths[:, None] + lengths - 2 * gram, 0)
