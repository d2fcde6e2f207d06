"""Minibatch training with binary cross-entropy, for the networks of the paper and the thesis."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from rnaseqmht.multitest.networks.base import Network, seeded

BATCH = 32  # Keras's default, which both works used


@dataclass(frozen=True, eq=False)
class Examples:
    """Rows that a network's ``forward`` turns into logits, and the true label of each logit."""

    inputs: np.ndarray
    labels: np.ndarray

    def batches(self, order: np.ndarray) -> list[tuple[torch.Tensor, torch.Tensor]]:
        inputs, labels = (torch.tensor(part[order], dtype=torch.float32) for part in (self.inputs, self.labels))
        return list(zip(inputs.split(BATCH), labels.split(BATCH), strict=True))


def initialise(module: torch.nn.Module, draw: Callable[[torch.Tensor], object]) -> None:
    """Draw the starting weights with `draw`, and start the biases at zero as Keras does."""
    for name, parameter in module.named_parameters():
        (torch.nn.init.zeros_ if name.endswith("bias") else draw)(parameter)


def descend(
    network: Network,
    training: Examples,
    validation: Examples | None = None,
    *,
    epochs: int,
    seed: int,
    optimiser: Callable[..., torch.optim.Optimizer] = torch.optim.Adam,
    patience: int | None = None,
) -> pd.DataFrame:
    """Train `network` in place, and return its loss and accuracy by epoch.

    With `patience`, stop after that many epochs without a lower validation loss, and keep the best weights.
    """
    rng = np.random.default_rng(seed)
    step = optimiser(network.parameters(), lr=1e-3)
    history: list[dict[str, float]] = []
    best_epoch, best_weights = 0, None
    with seeded(seed):
        for epoch in range(epochs):
            history.append(_one_pass(network.train(), training, rng.permutation(len(training.labels)), step))
            if validation is None:
                continue
            with torch.no_grad():
                held_out = _one_pass(network.eval(), validation, np.arange(len(validation.labels)))
            history[-1] |= {f"validation_{name}": value for name, value in held_out.items()}
            if patience is None:
                continue
            if held_out["loss"] <= history[best_epoch]["validation_loss"]:
                best_epoch, best_weights = epoch, copy.deepcopy(network.state_dict())
            elif epoch - best_epoch >= patience:
                break
        if best_weights is not None:
            network.load_state_dict(best_weights)
    network.eval()
    return pd.DataFrame(history, index=pd.RangeIndex(1, len(history) + 1, name="epoch"))


def _one_pass(
    network: Network, examples: Examples, order: np.ndarray, step: torch.optim.Optimizer | None = None
) -> dict[str, float]:
    total_loss = correct = 0.0
    for inputs, labels in examples.batches(order):
        logits = network(inputs)
        loss = binary_cross_entropy_with_logits(logits, labels)
        if step is not None:
            step.zero_grad()
            loss.backward()
            step.step()
        total_loss += loss.item() * labels.numel()
        correct += ((logits > 0) == labels).sum().item()
    return {"loss": total_loss / examples.labels.size, "accuracy": correct / examples.labels.size}
