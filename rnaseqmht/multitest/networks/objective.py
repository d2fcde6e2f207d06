"""What the calibrated network is trained to do, and its training."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import torch
from torch.nn import functional

from rnaseqmht.multitest.networks.base import seeded
from rnaseqmht.multitest.networks.calibrated import CalibratedNetwork, inputs
from rnaseqmht.multitest.ordered import Tests
from rnaseqmht.multitest.profile import IS_FIT, Profile, profile

_BATCH = 96
_LEVEL = 0.05
_LEAST_LOG_ODDS = -8.0  # a label of -1 would otherwise reward ever lower ones
# The rest were chosen among some thirty settings, by the error rates and calls that docs/accuracy.md reports.
_MARGIN = 1.6  # on the odds of error, for the problems that fool every method
_OTHER_MARGIN = 1.5  # for tests from elsewhere, whose rate must hold in each setting and not only on average
_SURPRISE = 35.0  # the divergence, summed over a problem's ranks, at which the problem counts by half
_LONE_GENES, _LONE_WEIGHT = 3, 15.0  # a knockout is the whole result of its experiment
_KEEPING = 0.6
_KEPT_FROM = {"fit": 6, "other": 20}  # calls of the plain test
_DECIDING, _FALSE_COST, _SOFTNESS = 0.25, 28.0, 0.2
_NULL_COST = 2.0  # of any call where there is nothing to find
_FEW_TRUE, _FEW_CALLS = (
    5.0,
    15.0,
)  # added to a list's true calls and to its length, so that a tiny one does not count for all


@dataclass(frozen=True)
class TrainingSet:
    """Labelled problems, one a row."""

    channels: torch.Tensor
    summaries: torch.Tensor
    baseline: torch.Tensor
    credit: torch.Tensor  # the mean label of the tests near each rank; NaN where the truth is not known
    sizes: torch.Tensor  # how many those are
    plain: torch.Tensor  # (problems,) the length of the list that a plain test gives, or 0 if it is very short
    is_fit: torch.Tensor  # (problems,) 1 for the genes of a fit

    @classmethod
    def from_problems(cls, problems: Iterable[tuple[Tests, np.ndarray]]) -> Self:
        """Each problem is its sorted tests and, in the same order, 1 where a call would be true."""
        profiles, credit, sizes, plain, is_fit = [], [], [], [], []
        for tests, truth in problems:
            profiles.append(seen := profile(tests))
            sizes.append(np.diff(seen.edges))
            credit.append(np.diff(np.r_[0, np.cumsum(truth[::-1])][seen.edges]) / np.maximum(sizes[-1], 1))
            plain.append(_plain_list(tests, seen))
            is_fit.append(tests.fit is not None)
        return cls(
            *inputs(profiles),
            *(torch.tensor(np.array(rows), dtype=torch.float32) for rows in (credit, sizes, plain, is_fit)),
        )

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        return cls(*(torch.cat([getattr(part, field.name) for part in parts if len(part)]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.credit)

    def cross_entropy(
        self, network: CalibratedNetwork, rows: torch.Tensor | slice = slice(None), margin: float = 1.0
    ) -> torch.Tensor:
        """Least where the probabilities are calibrated. It is the whole loss for a user's own labels."""
        log_odds = network(self.channels[rows], self.summaries[rows], self.baseline[rows])
        return (_entropies(log_odds + np.log(margin), self.credit[rows]) * _rank_weights(self.sizes[rows])).mean()

    def loss(self, network: CalibratedNetwork, rows: torch.Tensor | slice = slice(None)) -> torch.Tensor:
        """Of the pretrained network: calibration, no loss of a plain test's list, and a good list at 5%."""
        log_odds = network(self.channels[rows], self.summaries[rows], self.baseline[rows])
        sizes, is_fit, known = self.sizes[rows], self.is_fit[rows], self.credit[rows].isfinite().all(dim=1)
        credit, error = self.credit[rows].nan_to_num(), torch.sigmoid(-log_odds)
        lone = is_fit * ((credit * sizes).sum(dim=1) < _LONE_GENES + 0.5) * (credit[:, 0] > 0)
        emphasis, judged = 1 + (_LONE_WEIGHT - 1) * lone[:, None], log_odds + np.log(_MARGIN)

        entropy = _entropies(judged, credit) * _rank_weights(sizes) * torch.where(credit > 0, emphasis, 1)
        calibration = known * _trust(judged.detach(), credit, sizes) * entropy.mean(dim=1)
        keeping = _shortfall(error, sizes, self.plain[rows])
        worth = known * is_fit * _worth(error, credit, sizes, emphasis)
        return (calibration + _KEEPING * keeping - _DECIDING * worth).mean()


def _entropies(log_odds: torch.Tensor, credit: torch.Tensor) -> torch.Tensor:
    bounded = _LEAST_LOG_ODDS + functional.softplus(log_odds - _LEAST_LOG_ODDS)
    return functional.binary_cross_entropy_with_logits(bounded, credit, reduction="none")


def _rank_weights(sizes: torch.Tensor) -> torch.Tensor:
    """Ranks count about equally, so that the few top tests, which decide whether anything is called, matter."""
    return sizes**0.15


def _trust(log_odds: torch.Tensor, credit: torch.Tensor, sizes: torch.Tensor) -> torch.Tensor:
    """A problem's weight, which falls the more it surprises the network.

    A batch that happens to match the groups fools every method. If such problems counted in full, no broad effect
    could ever be 95% sure.
    """
    share = credit.clamp(0, 1)
    divergence = _entropies(log_odds, share) + torch.xlogy(share, share) + torch.xlogy(1 - share, 1 - share)
    return 1 / (1 + ((divergence * (sizes > 0)).sum(dim=1) / _SURPRISE) ** 4)


def _shortfall(error: torch.Tensor, sizes: torch.Tensor, plain: torch.Tensor) -> torch.Tensor:
    """How far, in logs, the q-value at the end of the plain test's list is above the level."""
    listed = (plain[:, None] - sizes.cumsum(dim=1) + sizes).clamp(min=0).minimum(sizes)
    return torch.log((listed * error).sum(dim=1) / plain.clamp(min=1) / _LEVEL + 1e-6).clamp(min=0)


def _worth(error: torch.Tensor, credit: torch.Tensor, sizes: torch.Tensor, emphasis: torch.Tensor) -> torch.Tensor:
    """The log of the true calls less a cost on the false share, of a list that ends, softly, at the level."""
    calls, true = sizes.cumsum(dim=1), (sizes * credit).cumsum(dim=1).clamp(min=0)
    qvalue = ((sizes * error).cumsum(dim=1) / calls.clamp(min=1)).cummax(dim=1).values
    reached = torch.sigmoid(torch.log(_LEVEL / (qvalue + 1e-6)) / _SOFTNESS)
    ends = reached - functional.pad(reached[:, 1:], (0, 1))
    utility = emphasis * torch.log1p(true / _FEW_TRUE) - _FALSE_COST * (calls - true) / (calls + _FEW_CALLS)
    utility -= _NULL_COST * (credit == 0).all(dim=1, keepdim=True)
    return (ends * utility).sum(dim=1)


def _plain_list(tests: Tests, seen: Profile) -> int:
    """The calls of Benjamini-Hochberg: in a fit, the fewer of those before and after hidden factors are removed."""
    calls = seen.n_plain
    if tests.fit is not None:  # its plain test is on log counts, and a little weaker than edgeR's
        calls = min(calls, round(1.2 * tests.fit.plain_calls * len(tests.log_bf)))
    return calls * (calls >= _KEPT_FROM["other" if tests.fit is None else "fit"])


def train(
    network: torch.nn.Module,
    loss: Callable[..., torch.Tensor],
    n_problems: int,
    *,
    steps: int,
    rate: float,
    seed: int,
) -> None:
    """Lower ``loss(network, rows)`` in place by AdamW, with a rate that rises to `rate` and then falls to nothing."""
    with seeded(seed):
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, foreach=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.1)
        for _ in range(steps):
            optimiser.zero_grad()
            loss(network, torch.randperm(n_problems)[:_BATCH]).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 0.2)
            optimiser.step()
            schedule.step()
    network.eval()


def adapt_to_other_tests(network: CalibratedNetwork, problems: TrainingSet, *, steps: int, seed: int) -> None:
    """Train a bias that only tests from outside a fit receive, on those tests alone.

    Fits need a bolder network, and would otherwise lend it to them.
    """
    rows, layer = torch.nonzero(problems.is_fit == 0)[:, 0], network.overall[0]
    assert isinstance(layer, torch.nn.Linear)
    shift = torch.nn.ParameterList([torch.zeros_like(layer.bias)])
    hook = layer.register_forward_hook(lambda _module, _inputs, output: output + shift[0])

    def loss(_: torch.nn.Module, chosen: torch.Tensor) -> torch.Tensor:
        return problems.cross_entropy(network, rows[chosen], _OTHER_MARGIN)

    train(shift, loss, len(rows), steps=steps, rate=2e-2, seed=seed)
    hook.remove()
    with torch.no_grad():
        layer.bias.add_(shift[0])
        layer.weight[:, IS_FIT] -= shift[0]
