"""All tested genes, handed out in blocks."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, Self, TypeVar

import numpy as np

from rnaseqmht.model.model import Genes
from rnaseqmht.parallel import Workers

_LEFT_OUT = -60.0  # a count of zero with this offset says nothing about its gene
_BLOCK_WORK = 5e8  # multiplications in a block's Newton steps: under half a second, so Ctrl-C is prompt


def _columns(values: np.ndarray, genes: Any) -> np.ndarray:
    # Indexing would put the genes first in memory, and slow every sum that follows.
    if isinstance(genes, slice):
        return values[..., genes]
    return values.take(np.flatnonzero(genes) if np.asarray(genes).dtype == bool else genes, axis=-1)


@dataclass(frozen=True)
class ByGene:
    """A record whose fields are all arrays with the genes on their last axis."""

    def __getitem__(self, genes: Any) -> Self:
        return replace(self, **{name: _columns(values, genes) for name, values in vars(self).items()})

    @classmethod
    def join(cls, blocks: list[Self]) -> Self:
        return cls(**{f.name: np.concatenate([getattr(b, f.name) for b in blocks], axis=-1) for f in fields(cls)})


Result = TypeVar("Result", bound=ByGene | np.ndarray)


@dataclass(frozen=True)
class TestedGenes:
    """Tested genes in an order that depends only on their counts, so that the input's order changes nothing.

    The order is by abundance, which also puts genes that need the same number of Newton steps side by side.
    """

    __test__ = False  # pytest would collect it by its name

    counts: np.ndarray  # (samples, all genes of the input), any real type
    column: np.ndarray  # (genes,) where each tested gene is in `counts`
    covariates: np.ndarray  # (covariates, genes) as in `Genes`; the first, abundance, is ascending
    lots: np.ndarray  # (genes,) as good as random, but fixed by each gene's own counts
    sample_offsets: np.ndarray  # (samples,)
    gene_offsets: np.ndarray | None  # like `counts`; added to the samples' offsets
    left_out: np.ndarray  # (genes,) the sample whose count is an outlier, or -1
    adjustment: np.ndarray | None = None  # (samples, genes) further offsets, which remove hidden factors
    resolution: np.ndarray | None = None  # (genes,) as in `Genes`

    def __len__(self) -> int:
        return len(self.column)

    def __getitem__(self, genes: np.ndarray) -> Self:
        names = "column", "covariates", "lots", "left_out", "adjustment", "resolution"
        held = {name: values for name in names if (values := getattr(self, name)) is not None}
        return replace(self, **{name: _columns(values, genes) for name, values in held.items()})

    @property
    def abundance(self) -> np.ndarray:
        return self.covariates[0]

    def take(self, genes: np.ndarray) -> Genes:
        counts = self.counts.take(self.column[genes], axis=1).astype(float, copy=False)
        offsets = np.repeat(self.sample_offsets[:, None], len(genes), axis=1)
        if self.gene_offsets is not None:
            offsets += self.gene_offsets.take(self.column[genes], axis=1)
        if self.adjustment is not None:
            offsets += self.adjustment.take(genes, axis=1)
        sample = self.left_out[genes]
        outliers = sample[sample >= 0], np.flatnonzero(sample >= 0)
        counts[outliers], offsets[outliers] = 0.0, _LEFT_OUT
        return Genes(
            counts,
            offsets,
            self.covariates.take(genes, axis=1),
            0.0 if self.resolution is None else self.resolution[genes],
        )

    def lottery(self, most: int) -> np.ndarray:
        """At most this many genes, in an order as good as random. No gene's place depends on another's counts."""
        return np.argsort(self.lots, kind="stable")[:most]

    def map(
        self,
        function: Callable[..., Result],
        genes: np.ndarray,
        *by_gene: ByGene,
        workers: Workers,
        work: float,
        label: str | None = None,
    ) -> Result:
        """``function(block of genes, *their part of by_gene)`` over `genes`, joined. `work` is the cost of one gene.

        The blocks do not depend on the workers, so neither do the results. Genes with few reads cost the most, so runs
        of 16 are dealt out to the blocks in turn.
        """
        n_blocks = -(-len(genes) // int(np.clip(_BLOCK_WORK / work, 16, 4096)))
        n_blocks += n_blocks % 2 * (len(genes) > 512)
        block_of = np.arange(len(genes)) // 16 % n_blocks
        order = np.argsort(block_of, kind="stable")
        blocks = np.split(order, np.cumsum(np.bincount(block_of))[:-1])
        tasks = ((self.take(genes[block]), *(record[block] for record in by_gene)) for block in blocks)
        results = workers.map(function, tasks, len(blocks), label)
        joined: Any = results[0].join(results) if isinstance(results[0], ByGene) else np.concatenate(results)
        return joined[np.argsort(order, kind="stable")]
