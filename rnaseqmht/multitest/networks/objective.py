"""What the calibrated network is trained to do, and its training."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import torch
from torch.nn import functional

from rnaseqmht.multitest.networks.base import seeded
from rnaseqmht.multitest.networks.calibrated import CalibratedNetwork, inputs
from rnaseqmht.multitest.ordered import Tests
from rnaseqmht.multitest.profile import profile

_BATCH = 64
_LEVEL = 0.05
_SURPRISE = 30.0  # the divergence, summed over a problem's ranks, at which the problem counts by half
_LONG_LIST = 20  # calls, from which a plain test's list is one that must not be lost
_KEEPING = 1.0  # the weight of that aim
_LEAST_LOG_ODDS = -8.0  # a label of -1 would otherwise reward ever lower ones


@dataclass(frozen=True)
class TrainingSet:
    """Labelled problems, one a row."""

    channels: torch.Tensor
    summaries: torch.Tensor
    baseline: torch.Tensor
    credit: torch.Tensor  # the mean label of the tests near each rank; NaN where the truth is not known
    sizes: torch.Tensor  # how many those are
    plain: torch.Tensor  # (problems,) the length of the list that a plain test gives, if it is long, or 0

    @classmethod
    def from_problems(cls, problems: Iterable[tuple[Tests, np.ndarray]]) -> Self:
        """Each problem is its sorted tests and, in the same order, 1 where a call would be true."""
        profiles, credit, sizes, plain = [], [], [], []
        for tests, truth in problems:
            profiles.append(seen := profile(tests))
            sizes.append(np.diff(seen.edges))
            credit.append(np.diff(np.r_[0, np.cumsum(truth[::-1])][seen.edges]) / np.maximum(sizes[-1], 1))
            plain.append(_plain_list(tests))
        return cls(
            *inputs(profiles), *(torch.tensor(np.array(rows), dtype=torch.float32) for rows in (credit, sizes, plain))
        )

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        return cls(*(torch.cat([getattr(part, field.name) for part in parts if len(part)]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.credit)

    def loss(
        self,
        network: CalibratedNetwork,
        rows: torch.Tensor | slice = slice(None),
        *,
        margin: float = 1.0,
        own: bool = False,
    ) -> torch.Tensor:
        """The cross-entropy, which is least where the probabilities are calibrated, with two changes.

        A batch that happens to match the groups fools every method. If such problems counted in full, no broad effect
        could ever be 95% sure, so a problem counts less the more the network is surprised by it. And a list that is
        shorter than a plain test's long one is penalised. Neither holds for the user's `own` labels. The odds that
        the network gives are `margin` times lower than those which the labels support.
        """
        log_odds = network(self.channels[rows], self.summaries[rows], self.baseline[rows])
        sizes, known = self.sizes[rows], self.credit[rows].isfinite().all(dim=1)
        credit = self.credit[rows].nan_to_num()
        judged = _LEAST_LOG_ODDS + functional.softplus(log_odds + np.log(margin) - _LEAST_LOG_ODDS)
        # Ranks count about equally, so that the few top tests, which decide whether anything is called, matter.
        entropy = (functional.binary_cross_entropy_with_logits(judged, credit, reduction="none") * sizes**0.15).mean(
            dim=1
        )
        if own:
            return entropy.mean()

        share = credit.clamp(0, 1)
        divergence = functional.binary_cross_entropy_with_logits(judged.detach(), share, reduction="none")
        divergence += torch.xlogy(share, share) + torch.xlogy(1 - share, 1 - share)
        weight = known / (1 + ((divergence * (sizes > 0)).sum(dim=1) / _SURPRISE) ** 4)

        plain = self.plain[rows]
        listed = (plain[:, None] - sizes.cumsum(dim=1) + sizes).clamp(min=0).minimum(sizes)
        qvalue = (listed * torch.sigmoid(-log_odds)).sum(dim=1) / plain.clamp(min=1)
        return (weight * entropy + _KEEPING * torch.log(qvalue / _LEVEL + 1e-6).clamp(min=0)).mean()


def _plain_list(tests: Tests) -> int:
    """The calls of Benjamini-Hochberg: in a fit, the fewer of those before and after hidden factors are removed."""
    if tests.pvalues is None:
        return 0
    m = len(tests.pvalues)
    calls = int(np.flatnonzero(tests.ascending_pvalues <= _LEVEL * np.arange(1, m + 1) / m).max(initial=-1)) + 1
    if tests.fit is not None:
        calls = min(calls, round(1.2 * tests.fit.plain_calls * m))  # the plain test there is on log counts, and weaker
    return calls * (calls >= _LONG_LIST)


def train(
    network: CalibratedNetwork,
    problems: TrainingSet,
    *,
    steps: int,
    rate: float,
    seed: int,
    margin: float = 1.0,
    own: bool = False,
) -> None:
    """Train in place by AdamW, with a rate that rises to `rate` and then falls to nothing."""
    with seeded(seed):
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, foreach=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.1)
        for _ in range(steps):
            optimiser.zero_grad()
            problems.loss(network, torch.randperm(len(problems))[:_BATCH], margin=margin, own=own).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 0.2)
            optimiser.step()
            schedule.step()
    network.eval()
