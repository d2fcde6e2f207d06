"""Train the calibrated network on simulations.

``python -m rnaseqmht.training.network`` writes the weights that ship with the package.
"""

from collections.abc import Callable
from pathlib import Path

import click
from joblib import Parallel, delayed
from tqdm import tqdm

from rnaseqmht.multitest.networks.base import WEIGHTS, seeded
from rnaseqmht.multitest.networks.calibrated import CalibratedNetwork, TrainingSet, train
from rnaseqmht.parallel import available_cores
from rnaseqmht.training.problems import Problem, count_problems, other_problems

_BATCH = 50  # simulations in one task


def _lessons(source: Callable[[tuple[int, ...]], list[Problem]], seed: tuple[int, int], indices: range) -> TrainingSet:
    return TrainingSet.from_problems(problem for index in indices for problem in source((*seed, index)))


def simulate_lessons(experiments: int, seed: int, n_jobs: int, first: int = 0) -> TrainingSet:
    """This many count experiments, and as many problems from other sources."""
    tasks = [
        delayed(_lessons)(source, (seed, stream), range(start, min(start + _BATCH, first + experiments)))
        for stream, source in enumerate((count_problems, other_problems))
        for start in range(first, first + experiments, _BATCH)
    ]
    parts = Parallel(n_jobs, return_as="generator")(tasks)
    return TrainingSet.join(list(tqdm(parts, "Simulating", len(tasks), disable=None)))


@click.command(help=__doc__)
@click.option("--experiments", type=click.IntRange(4), default=10_000, show_default=True)
@click.option("--steps", type=click.IntRange(20), default=12_000, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--jobs", type=click.IntRange(1), help="Processes to simulate on. The result does not depend on it.")
@click.option("--out", type=click.Path(exists=True, file_okay=False, writable=True, path_type=Path), default=WEIGHTS)
def main(experiments: int, steps: int, seed: int, jobs: int | None, out: Path) -> None:
    lessons = simulate_lessons(experiments, seed, jobs or available_cores())
    held_out = simulate_lessons(max(4, experiments // 20), seed, jobs or available_cores(), first=experiments)
    with seeded(seed):
        network = CalibratedNetwork()
    train(network, lessons, steps=steps, rate=5e-3, seed=seed)
    network.save(out / "calibrated.safetensors")
    click.echo(
        f"{network.n_weights:,} weights, {len(lessons):,} problems; cross-entropy {lessons.loss(network).item():.4f}, "
        f"and {held_out.loss(network).item():.4f} on {len(held_out):,} held out"
    )


if __name__ == "__main__":
    main()
