"""Each sample's noise and missing genes, beside the samples that are most like it."""

from dataclasses import dataclass

import numpy as np

from rnaseqmht.counts.checks.expression import PSEUDOCOUNT, Expression, evenly

NOISY = 3.0, 6.0  # times a typical variance: never noisy below the first, and always above the second
MOST_PEERS = 12
_CANDIDATES = 256  # among which peers are sought
_SURE_READS = 10  # expected, at which a gene is all but never missed by chance


@dataclass(frozen=True)
class Quality:
    noise: np.ndarray  # variance beyond counting error, as a multiple of a typical sample's
    missing: np.ndarray  # share of the genes that its peers and its depth promise, and that have no reads

    @property
    def is_noisy(self) -> np.ndarray:
        """Beyond three robust standard deviations of the samples' log noise, within the bounds of `NOISY`."""
        spread = 1.4826 * np.median(np.abs(np.log(self.noise / np.median(self.noise))))
        return self.noise > np.clip(np.exp(3 * spread), *NOISY)


def measure_quality(expression: Expression, group_size: np.ndarray, twins: np.ndarray) -> Quality:
    """`group_size` is the number of samples treated like each one. Samples with equal `twins` are no peers."""
    logs, n = expression.spread_logs, len(expression.size)
    normalised = expression.counts / expression.size[:, None]
    mean = normalised.mean(axis=0)
    pool = np.argsort(expression.reads, kind="stable")[evenly(n, _CANDIDATES)]
    counting = mean / (mean + PSEUDOCOUNT) ** 2
    weight = 1 / (counting + 0.01 + logs.var(axis=0) / 4)
    values = logs * np.sqrt(weight)
    lengths = np.einsum("sg,sg->s", values, values)
    shot = (counting * weight).sum() / expression.size
    # Counting error does not count against a shallow sample, and a typical sample's keeps the ratios stable.
    distance = lengths[:, None] + lengths[pool] - 2 * values @ values[pool].T
    distance = np.maximum(distance - shot[:, None] - shot[pool], 0) + np.median(shot)
    distance[twins[:, None] == twins[pool]] = np.inf

    order = np.argsort(distance, axis=1)[:, :MOST_PEERS]
    nearest = np.take_along_axis(distance, order, axis=1)
    is_peer = (np.arange(order.shape[1]) < np.maximum(group_size // 2, 1)[:, None]) & np.isfinite(nearest)
    count = np.maximum(is_peer.sum(axis=1), 1)
    apart = np.where(is_peer, nearest, 0).sum(axis=1) / count
    # A distance holds the noise of two samples. Tumours vary more than healthy tissue, so peers set the scale too.
    usual = np.maximum((apart[pool[order]] * is_peer).sum(axis=1) / count, np.median(apart)) + 1e-12
    noise = np.where(is_peer.any(axis=1), np.maximum(2 * apart / usual - 1, apart / usual), 1.0)

    first, second = (pool[order[:, min(k, order.shape[1] - 1)]] for k in (0, 1))
    promised = np.minimum(normalised[first], normalised[second]) * expression.size[:, None] >= _SURE_READS
    missing = (promised & (expression.counts == 0)).sum(axis=1) / np.maximum(promised.sum(axis=1), 50)
    return Quality(noise, missing)
