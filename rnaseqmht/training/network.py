"""Train the calibrated network on a corpus of real studies and on simulations.

``python -m rnaseqmht.training.network CORPUS`` writes the weights that ship with the package.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from rnaseqmht.multitest.networks.base import WEIGHTS, seeded
from rnaseqmht.multitest.networks.calibrated import CalibratedNetwork
from rnaseqmht.multitest.networks.objective import TrainingSet, adapt_to_other_tests, train
from rnaseqmht.parallel import available_cores
from rnaseqmht.priors.reference import SPECIES
from rnaseqmht.training.atlas import learn_atlases
from rnaseqmht.training.corpus import read_sheet, study_folders
from rnaseqmht.training.labelled import Labelled
from rnaseqmht.training.problems import count_problems, other_problems
from rnaseqmht.training.real_problems import real_problems

_BATCH = 60  # problems in one task
_FOLDS = 3  # each study's problems get an atlas that was learnt without its fold
_SIMULATED, _OTHER = 0.4, 1.5  # problems for each one from the corpus


def _simulated(source: Callable[[tuple[int, ...]], list[Labelled]], seeds: list[tuple[int, ...]]) -> list[Labelled]:
    return [problem for seed in seeds for problem in source(seed)]


def _summarised(source: Callable[..., list[Labelled]], *arguments: Any) -> TrainingSet:
    return TrainingSet.from_problems(source(*arguments))


def _batches(count: float, *stream: int) -> Iterator[list[tuple[int, ...]]]:
    seeds = [(*stream, index) for index in range(round(count))]
    return (seeds[start : start + _BATCH] for start in range(0, len(seeds), _BATCH))


def tasks(corpus: Path | None, experiments: int, seed: int) -> Iterator[tuple]:
    """Functions and their arguments, which give this many problems from the corpus and more from simulations."""
    for stream, (source, share) in enumerate([(count_problems, _SIMULATED), (other_problems, _OTHER)]):
        yield from ((_simulated, source, seeds) for seeds in _batches(share * experiments, seed, stream))
    if corpus is not None:
        # A study with large groups gives more problems that differ.
        sizes = {folder: _worth(folder) for folder in study_folders(corpus)}
        for stream, species in enumerate(SPECIES, 2):
            atlases = list(learn_atlases(corpus, species, _FOLDS))
            for i, folder in enumerate(study_folders(corpus, species)):
                batches = _batches(experiments * sizes[folder] / sum(sizes.values()), seed, stream, i)
                yield from ((real_problems, folder, atlases[i % _FOLDS], seeds) for seeds in batches)


def _worth(folder: Path) -> float:
    sizes = read_sheet(folder)["group"].value_counts().to_numpy()
    return float(np.sqrt(sizes.sum()) * min(sizes.max() - 2, 10))


def training_set(corpus: Path | None, experiments: int, seed: int, n_jobs: int) -> TrainingSet:
    work = [delayed(_summarised)(*task) for task in tasks(corpus, experiments, seed)]
    return TrainingSet.join(
        list(tqdm(Parallel(n_jobs, return_as="generator")(work), "Ranking", len(work), disable=None))
    )


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path), required=False)
@click.option("--experiments", type=click.IntRange(4), default=7000, show_default=True)
@click.option("--steps", type=click.IntRange(20), default=2500, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--jobs", type=click.IntRange(1), help="Processes to rank on. The result does not depend on it.")
@click.option("--out", type=click.Path(exists=True, file_okay=False, writable=True, path_type=Path), default=WEIGHTS)
def main(corpus: Path | None, experiments: int, steps: int, seed: int, jobs: int | None, out: Path) -> None:
    problems = training_set(corpus, experiments, seed, jobs or available_cores())
    with seeded(seed):
        network = CalibratedNetwork()
    train(network, problems.loss, len(problems), steps=steps, rate=5e-3, seed=seed)
    adapt_to_other_tests(network, problems, steps=max(steps // 8, 20), seed=seed)
    network.save(out / "calibrated.safetensors")
    click.echo(f"{network.n_weights:,} weights, {len(problems):,} problems; loss {problems.loss(network).item():.4f}")


if __name__ == "__main__":
    main()
