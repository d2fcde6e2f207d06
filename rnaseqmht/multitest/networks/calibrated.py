"""The calibrated network: a dilated CNN along the sorted tests that corrects analytic log odds."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import torch
from scipy.optimize import isotonic_regression
from scipy.special import expit, logit
from torch import nn

from rnaseqmht.multitest.networks.base import Network, seeded
from rnaseqmht.multitest.ordered import Tests
from rnaseqmht.multitest.profile import N_CHANNELS, N_SUMMARIES, Profile, profile

_DILATIONS = (1, 2, 4, 8, 16)
# With effects planted in real counts, the bare network made 5.6% false calls at a nominal 5%. The margin raises small
# chances of error, which decide the calls, by up to this share.
_MARGIN = 0.16
_MANY_DF, _STRICTER = 10, 20
_NULL_SHARES = 0.5, 0.99  # the range that p-values alone may imply; at 1, the weakest tests would all tie at zero
_LEEWAY = 0.92  # times Storey's estimate of that share


class CalibratedNetwork(Network):
    """Gives each test the probability that its alternative holds, which never falls as evidence rises."""

    kind = "calibrated"

    def __init__(self, width: int = 24, safeguards: bool = True) -> None:
        super().__init__(width=width, safeguards=safeguards)
        self.along = nn.Conv1d(N_CHANNELS, width, 1)
        self.overall = nn.Sequential(nn.Linear(N_SUMMARIES, width), nn.SiLU(), nn.Linear(width, width))
        self.convolutions = nn.ModuleList(nn.Conv1d(width, width, 3, padding=d, dilation=d) for d in _DILATIONS)
        self.pooled = nn.Linear(width, width)
        self.head = nn.Sequential(nn.SiLU(), nn.Conv1d(width, width, 1), nn.SiLU(), nn.Conv1d(width, 2, 1))

    def forward(self, channels: torch.Tensor, summaries: torch.Tensor, baseline: torch.Tensor) -> torch.Tensor:
        """Log odds, (problems, ranks), from the fields of profiles."""
        state = self.along(channels) + self.overall(summaries)[..., None]
        for i, convolution in enumerate(self.convolutions):
            state = state + 0.5 * convolution(nn.functional.silu(state))
            if i == 2:
                state = state + self.pooled(nn.functional.silu(state).mean(dim=2))[..., None]
        slope, shift = self.head(state).unbind(dim=1)
        return (0.25 + 1.25 * slope.sigmoid()) * baseline + 2 * shift

    def _probabilities(self, tests: Tests) -> np.ndarray:
        seen = profile(tests)
        log_odds = self(*_tensors([seen]))[0].double().numpy()
        # Made monotone on the scale of the chance of error, where values near zero keep their precision.
        error = isotonic_regression(expit(-log_odds), weights=np.diff(seen.edges) + 1e-3).x.clip(1e-15, 1 - 1e-15)
        ranks, first = np.unique(seen.ranks, return_index=True)
        probability = expit(np.interp(np.arange(len(tests.log_bf), 0, -1), ranks, -logit(error[first])))
        if self.configuration["safeguards"]:
            probability = _safeguarded(probability, tests)
        # Pooled tests would count as tied, and be called all or none. A trace of slope keeps their order.
        return probability * np.linspace(1 - 1e-7, 1, len(probability))


def _safeguarded(probability: np.ndarray, tests: Tests) -> np.ndarray:
    """Allow for what simulations do not teach. A network that was tuned on the user's labels does without this."""
    context = tests.context
    if context is not None:
        probability = probability - _MARGIN * (1 - probability) * probability**5
    if tests.pvalues is None:
        return probability
    error = _benjamini_hochberg_errors(tests.ascending_pvalues)
    if context is None:
        # The p-values above a half show how many tests may be null. Counting on many fewer is a bet on effects that
        # cannot be seen; and other people's p-values are often a little too small, which looks like many weak effects.
        null_share = np.clip(_LEEWAY * 2 * np.mean(tests.pvalues > 0.5), *_NULL_SHARES)
        return np.clip(probability, 1 - error, 1 - null_share * error)
    if not context["with_factors"]:
        return np.maximum(probability, 1 - error)
    # A few overwhelming genes among nulls are often bimodal ones split by chance, but hardly so in many samples.
    many = context["log_residual_df"] > np.log(_MANY_DF - 0.5)
    return np.maximum(probability, 1 - _STRICTER * error) if many else probability


def _benjamini_hochberg_errors(ascending: np.ndarray) -> np.ndarray:
    """The chances of error, weakest first, whose q-values are those of Benjamini and Hochberg (Grenander's estimator).

    Where p-values come from a plain test, that procedure has a guarantee of its own, and we never call fewer.
    """
    spacings = np.diff(ascending, prepend=0) * len(ascending)
    return isotonic_regression(spacings).x.clip(0, 1)[::-1]


def _tensors(profiles: list[Profile]) -> list[torch.Tensor]:
    names = "channels", "summaries", "baseline"
    return [torch.tensor(np.array([getattr(seen, name) for seen in profiles]), dtype=torch.float32) for name in names]


@dataclass(frozen=True)
class TrainingSet:
    """Labelled problems, one a row."""

    channels: torch.Tensor
    summaries: torch.Tensor
    baseline: torch.Tensor
    non_null: torch.Tensor  # the share of such tests near each rank
    weight: torch.Tensor

    @classmethod
    def from_problems(cls, problems: Iterable[tuple[Tests, np.ndarray]]) -> Self:
        """Each problem is its sorted tests and, in the same order, whether the alternative holds for each."""
        profiles, non_null, weight = [], [], []
        for tests, truth in problems:
            profiles.append(seen := profile(tests))
            sizes = np.diff(seen.edges)
            non_null.append(np.diff(np.r_[0, np.cumsum(truth[::-1])][seen.edges]) / np.maximum(sizes, 1))
            # Ranks count about equally, so that the few top tests, which decide whether anything is called, matter.
            weight.append(sizes**0.15)
        return cls(
            *_tensors(profiles), *(torch.tensor(np.array(rows), dtype=torch.float32) for rows in (non_null, weight))
        )

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        return cls(*(torch.cat([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.non_null)

    def loss(self, network: CalibratedNetwork, rows: torch.Tensor | slice = slice(None)) -> torch.Tensor:
        """The cross-entropy, which is least where the probabilities are calibrated."""
        log_odds = network(self.channels[rows], self.summaries[rows], self.baseline[rows])
        return nn.functional.binary_cross_entropy_with_logits(log_odds, self.non_null[rows], self.weight[rows])


def train(network: CalibratedNetwork, lessons: TrainingSet, *, steps: int, rate: float, seed: int) -> None:
    """Train in place by AdamW, with a rate that rises to `rate` and then falls to nothing."""
    with seeded(seed):
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.1)
        for _ in range(steps):
            optimiser.zero_grad()
            lessons.loss(network, torch.randperm(len(lessons))[:64]).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 0.2)
            optimiser.step()
            schedule.step()
    network.eval()
