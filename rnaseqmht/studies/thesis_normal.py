"""The thesis's simulation 2 (figure 4.1): its small convolutional network on tests of one normal mean."""

import numpy as np
from matplotlib.figure import Figure

from rnaseqmht.simulate.normal import one_normal_group
from rnaseqmht.studies.compare import Problems, answers, areas, curves
from rnaseqmht.studies.figures import lines
from rnaseqmht.studies.study import Run, Study, Tables, grid, stack
from rnaseqmht.studies.thesis_mice import NULL_SHARES, trained


def compute(run: Run) -> Tables:
    rng = run.rng()
    all_areas, all_curves = [], []
    for m, repeats in run.size({50: 4, 100: 4}, {50: 200, 100: 200, 150: 150}).items():
        scenarios = grid(m=[m], mean=np.arange(3, 25) / 10, null_share=NULL_SHARES) * repeats
        training = Problems.from_measurements(one_normal_group(rng, **scenario) for scenario in scenarios)
        networks = trained(run, training, 10, cnn={})
        for scenario in grid(m=[m], mean=[0.5, 1, 2], null_share=[0.9, 0.95, 0.99]):
            testing = Problems.from_measurements(one_normal_group(rng, **scenario) for _ in range(run.size(50, 150)))
            found = answers(testing, ["bh"], run, networks)
            all_areas.append((scenario, areas(testing.truth, found)))
            all_curves.append((scenario, curves(testing.truth, found)[["method", "recall", "precision"]]))
    return {"areas": stack(all_areas), "curves": stack(all_curves)}


def draw(tables: Tables) -> dict[str, Figure]:
    return {
        f"precision_recall_mean{mean:g}": lines(part, "recall", "precision", rows="m", columns="null_share")
        for mean, part in tables["curves"].groupby("mean")
    }


STUDY = Study(compute, draw)
