"""The problems from real counts on which the calibrated network is trained."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from anndata import AnnData

from rnaseqmht.analysis.fit import fit
from rnaseqmht.errors import InputError
from rnaseqmht.multitest.classify import FEWEST_TESTS
from rnaseqmht.priors.reference import Reference, name_keys
from rnaseqmht.simulate.counts import log_uniform
from rnaseqmht.simulate.thinning import Problem, make_problem
from rnaseqmht.training.corpus import read_study
from rnaseqmht.training.labelled import Labelled, sorted_tests

# Small studies cannot give modules or real contrasts, so those are drawn more often than they end up being used.
_KINDS = {
    "null": 10,
    "spike": 14,
    "few": 6,
    "knockout": 9,
    "module": 16,
    "transplant": 16,
    "dense": 24,
    "real": 20,
    "whole": 3,
}
_LAYOUTS = {"groups": 62, "pooled": 2, "blocks": 6, "pairs": 14, "term": 12, "slope": 4}
_SIZES = {2: 3, 3: 36, 4: 14, 5: 22, 6: 7, 8: 8, 10: 8, 13: 2}
_TRIES = 200


def real_problems(folder: Path, atlas: Reference, seeds: list[tuple[int, ...]]) -> list[Labelled]:
    """One problem a seed from this study, half of them with the `atlas`, which must not have seen the study."""
    study = read_study(folder)
    # Under names of their own, the genes are known to this atlas and not to the one that ships.
    rows, names = atlas.find(name_keys(study.var_names)[None]), [f"g{i}" for i in range(study.n_vars)]
    keys = name_keys(names)[rows >= 0]
    atlas = replace(atlas, keys=np.sort(keys), rows=rows[rows >= 0][np.argsort(keys)])
    study = AnnData(study.X, obs=study.obs, var=study.var[[]].set_axis(names))
    median, labelled = np.median(np.asarray(study.X), axis=0), []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        sizes = log_uniform(rng, 150, 2000), log_uniform(rng, 2000, 6000), log_uniform(rng, 6000, 20_000)
        genes = rng.permutation(np.flatnonzero(median >= rng.choice([1, 10])))[
            : round(rng.choice(sizes, p=[0.1, 0.83, 0.07]))
        ]
        if (
            problem := _draw(rng, AnnData(np.asarray(study.X)[:, genes], obs=study.obs, var=study.var.iloc[genes]))
        ) is None:
            continue
        options: dict[str, Any] = {
            "reference": atlas if rng.random() < 0.5 else None,
            "hidden_factors": 0 if rng.random() < 0.04 else None,
        }
        try:
            found = sorted_tests(fit(problem.adata, problem.design, n_jobs=1, **options), **problem.test)
        except InputError:  # too few of the genes are in the atlas, or have reads
            continue
        if len(found.genes) >= FEWEST_TESTS:
            labelled.append((found.tests, problem.credit(found.genes, found.signs)))
    return labelled


def _draw(rng: np.random.Generator, study: AnnData) -> Problem | None:
    def choose(weights: dict[Any, int]) -> Any:
        return list(weights)[rng.choice(len(weights), p=np.array(list(weights.values())) / sum(weights.values()))]

    for _ in range(_TRIES):
        kind, n, layout = choose(_KINDS), choose(_SIZES), choose(_LAYOUTS)
        if (problem := make_problem(rng, study, kind, n, layout)) is not None:
            return problem
    return None
