"""Train the paper's networks on the simulation of its section 4.1.

``python -m rnaseqmht.studies.paper_weights`` writes the weights that ship with the package.
"""

from pathlib import Path

import click
import numpy as np
import pandas as pd

from rnaseqmht.multitest.networks.base import WEIGHTS, seeded
from rnaseqmht.multitest.networks.descent import Examples, descend
from rnaseqmht.multitest.networks.paper import PaperNetwork
from rnaseqmht.multitest.normal import normal_tests
from rnaseqmht.multitest.ordered import Tests, sort_tests
from rnaseqmht.simulate.normal import two_normal_groups

NETWORKS = {"paper": "w", "paper_pvalues": "pvalues"}  # method -> what its network reads


def training_tests(reads: str, seed: int) -> tuple[Tests, np.ndarray]:
    """The 10,000 tests of section 4.1 in the order that a network reads them, and the truth about each."""
    data = two_normal_groups(np.random.default_rng(seed))
    table = normal_tests(data.x, data.y)
    log_bf, pvalues = table["log_bf"].to_numpy(), table["pvalue"].to_numpy()
    tests, ordering = sort_tests(log_bf, None) if reads == "w" else sort_tests(None, pvalues)
    return tests, data.truth[ordering.index]


def accuracy(network: PaperNetwork, seed: int) -> float:
    """The share of the tests simulated with `seed` that the network classifies correctly at probability 0.5."""
    tests, truth = training_tests(network.configuration["reads"], seed)
    return float(np.mean((network.probabilities(tests) > 0.5) == truth))


def train_paper_network(reads: str, seed: int = 0) -> tuple[PaperNetwork, pd.DataFrame]:
    """A newly trained network, and its loss and accuracy by epoch."""
    with seeded(seed):
        network = PaperNetwork(reads)
    tests, truth = training_tests(reads, seed)
    return network, descend(network, Examples(network.windows(tests), truth), epochs=30, seed=seed)


@click.command(help=__doc__)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--out", type=click.Path(exists=True, file_okay=False, writable=True, path_type=Path), default=WEIGHTS)
def main(seed: int, out: Path) -> None:
    for name, reads in NETWORKS.items():
        network, _ = train_paper_network(reads, seed)
        network.save(out / f"{name}.safetensors")
        click.echo(f"{name}: {network.n_weights:,} weights, training accuracy {accuracy(network, seed):.2%}")


if __name__ == "__main__":
    main()
