"""The paper's figures 1 to 3: the training sequence, the feature map and the training curves. Both sizes are equal."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rnaseqmht.multitest.sequence import steps
from rnaseqmht.studies.figures import images, lines
from rnaseqmht.studies.paper_weights import NETWORKS, accuracy, train_paper_network, training_tests
from rnaseqmht.studies.study import Run, Study, Tables, stack

_BIN = 100  # neighbouring tests averaged for the figures


def _binned(values: np.ndarray) -> np.ndarray:
    return values.reshape(-1, _BIN, *values.shape[1:]).mean(axis=1)


def compute(run: Run) -> Tables:
    histories, summary, tables = [], [], {}
    for name, reads in NETWORKS.items():
        network, history = train_paper_network(reads, run.seed)
        histories.append(({"network": name}, history.reset_index()))
        summary.append((name, network.n_weights, accuracy(network, run.seed), accuracy(network, run.seed + 1)))
        if reads == "w":
            tests, truth = training_tests(reads, run.seed)
            columns = {"position": np.arange(len(truth)), "w": steps(tests.log_bf), "share_not_null": truth}
            tables["sequence"] = pd.DataFrame({column: _binned(values) for column, values in columns.items()})
            tables["feature_map"] = pd.DataFrame(_binned(network.feature_map(tests))).add_prefix("filter_")
    columns_of_summary = ["network", "weights", "training_accuracy", "accuracy_on_new_tests"]
    return tables | {"epochs": stack(histories), "accuracy": pd.DataFrame(summary, columns=columns_of_summary)}


def draw(tables: Tables) -> dict[str, Figure]:
    sequence = tables["sequence"].melt("position", var_name="series", value_name=f"mean_of_{_BIN}_tests")
    epochs = tables["epochs"].melt(["network", "epoch"], var_name="measure")
    activation = tables["feature_map"].to_numpy().T
    spread = np.ptp(activation, axis=1, keepdims=True)
    scaled = (activation - activation.min(axis=1, keepdims=True)) / np.where(spread > 0, spread, 1)
    return {
        "sequence": lines(sequence, "position", f"mean_of_{_BIN}_tests", by="series", rows="series", share_y=False),
        "feature_map": images({"Activation, scaled by filter": scaled}, f"ordered tests / {_BIN}", "filter"),
        "epochs": lines(epochs, "epoch", "value", by="network", columns="measure", share_y=False),
    }


STUDY = Study(compute, draw)
