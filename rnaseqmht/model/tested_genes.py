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
    abundance: np.ndarray  # (genes,) ascending
    sample_offsets: np.ndarray  # (samples,)
    gene_offsets: np.ndarray | None  # like `counts`; added to the samples' offsets
    wild: np.ndarray  # (genes,) the sample whose count is left out, or -1

    def __len__(self) -> int:
        return len(self.column)

    def take(self, genes: np.ndarray) -> Genes:
        counts = self.counts.take(self.column[genes], axis=1).astype(float, copy=False)
        offsets = np.repeat(self.sample_offsets[:, None], len(genes), axis=1)
        if self.gene_offsets is not None:
            offsets += self.gene_offsets.take(self.column[genes], axis=1)
        wild = self.wild[genes]
        left_out = wild[wild >= 0], np.flatnonzero(wild >= 0)
        counts[left_out], offsets[left_out] = 0.0, _LEFT_OUT
        return Genes(counts, offsets, self.abundance[genes])

    def spread(self, most: int) -> np.ndarray:
        """At most this many genes, evenly spread over abundance."""
        return np.linspace(0, len(self) - 1, min(most, len(self))).round().astype(int)

    def map(
        self,
        function: Callable[..., Result],
        genes: np.ndarray,
        *by_gene: ByGene,
        workers: Workers,
        work: float,
        label: str | None = None,
        consecutive: bool = False,
    ) -> Result:
        """``function(block of genes, *their part of by_gene)`` over `genes`, joined. `work` is the cost of one gene.

        The blocks do not depend on the workers, so neither do the results. Genes with few reads cost the most, so runs
        of 16 are dealt out to the blocks in turn, unless the function needs `consecutive` genes.
        """
        n_blocks = -(-len(genes) // int(np.clip(_BLOCK_WORK / work, 16, 4096)))
        n_blocks += n_blocks % 2 * (len(genes) > 512)
        position = np.arange(len(genes))
        block_of = position * n_blocks // len(genes) if consecutive else position // 16 % n_blocks
        order = np.argsort(block_of, kind="stable")
        blocks = np.split(order, np.cumsum(np.bincount(block_of))[:-1])
        tasks = ((self.take(genes[block]), *(record[block] for record in by_gene)) for block in blocks)
        results = workers.map(function, tasks, len(blocks), label)
        joined: Any = results[0].join(results) if isinstance(results[0], ByGene) else np.concatenate(results)
        return joined[np.argsort(order, kind="stable")]
