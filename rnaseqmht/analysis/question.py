"""The arguments of one test."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral, Real
from os import PathLike
from typing import TYPE_CHECKING

from rnaseqmht.design import contrasts
from rnaseqmht.design.build import Design
from rnaseqmht.design.terms import Hypothesis
from rnaseqmht.errors import InputError, unknown
from rnaseqmht.multitest.inputs import check_level

if TYPE_CHECKING:
    from rnaseqmht.multitest.networks.base import Network

ENGINES = ("laplace", "pymc")
MAX_PYMC_SAMPLES = 1000  # a batch of draws then takes about half a gigabyte


def check_sampling(design: Design, seed: int) -> None:
    """Refuse what the PyMC engine cannot do."""
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed must be a whole number from 0 up, not {seed!r}.")
    if len(design.matrix) > MAX_PYMC_SAMPLES:
        raise InputError(
            f"The PyMC engine takes at most {MAX_PYMC_SAMPLES:,} samples, and there are {len(design.matrix):,}. "
            "Use the Laplace engine, or a subset of the samples."
        )


@dataclass(frozen=True)
class Question:
    """One test, checked against the design before any long work."""

    hypothesis: Hypothesis
    engine: str
    fdr: float
    min_log2_fc: float
    network: Network | None
    seed: int = 0

    @classmethod
    def ask(
        cls,
        design: Design,
        contrast: contrasts.Contrast | None = None,
        term: str | None = None,
        within: contrasts.Within | None = None,
        engine: str = "laplace",
        fdr: float = 0.05,
        min_log2_fc: float = 0.0,
        network: Network | str | PathLike[str] | None = None,
        seed: int = 0,
    ) -> Question:
        hypothesis = contrasts.hypothesis(design, contrast, term, within)
        if engine not in ENGINES:
            raise unknown("engine", engine, ENGINES)
        if engine == "pymc":
            check_sampling(design, seed)
        check_level(fdr)
        if not isinstance(min_log2_fc, Real) or not 0 <= min_log2_fc <= 20:
            raise InputError(f"min_log2_fc must be a number from 0 to 20, not {min_log2_fc!r}.")
        if min_log2_fc and len(hypothesis.matrix) > 1:
            raise InputError("A whole term has no single fold change. Use min_log2_fc with a contrast of two levels.")
        if network is not None:
            from rnaseqmht.multitest.networks.base import as_network

            network = as_network(network)
        return cls(hypothesis, engine, float(fdr), float(min_log2_fc), network, seed)
