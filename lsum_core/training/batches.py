"""Which examples an update takes, how the ranks share them, and how many fit into one pass.

The first is a function of the seed and the step alone, so a resume needs no saved position and
the number of workers cannot change what is learnt.
"""

import heapq
import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from lsum_core.models.example import Example

CPU_MICRO_BATCH = 2048  # tokens, as in the longest pair. On a CPU, more at once are no faster.
USABLE = 0.8  # the share of a GPU's memory left by the loss, buffers and fragmentation


@lru_cache(maxsize=1)
def _shuffled(rows: int, seed: int, epoch: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, epoch]).permutation(rows)


def rows_of_update(step: int, rows: int, batch_size: int, seed: int) -> tuple[int, list[int]]:
    """Return the epoch and the rows of update number `step`. Epochs and steps count from 1."""
    finished_epochs, turn = divmod(step - 1, math.ceil(rows / batch_size))
    order = _shuffled(rows, seed, finished_epochs + 1)
    return finished_epochs + 1, order[turn * batch_size : (turn + 1) * batch_size].tolist()


def partition(
    examples: Sequence[Example],
    ranks: int,
    budget: int,
    cost: Callable[[Example], int],
    *,
    pads: bool = False,
) -> list[list[list[Example]]]:
    """Return each rank's micro-batches, of at most `budget` tokens or else a single example.

    Ranks get about equal costs, and equally many micro-batches, or ZeRO would hang. These are of
    about equal size too, since under ZeRO 2 and 3 the ranks meet in each. Some may be empty.
    For a model that `pads`, each has examples of like length, and its padding counts.
    """
    shares = _balance(examples, ranks, cost)
    if pads:
        runs = [_by_length(share, budget) for share in shares]
        return [[*run, *([] for _ in range(max(map(len, runs)) - len(run)))] for run in runs]
    passes = max(1, *(min(len(share), math.ceil(_tokens(share) / budget)) for share in shares))
    while True:
        batches = [_balance(share, passes, lambda example: example.tokens) for share in shares]
        if all(len(batch) < 2 or _tokens(batch) <= budget for rank in batches for batch in rank):
            return batches
        passes += 1


def _by_length(examples: Sequence[Example], budget: int) -> list[list[Example]]:
    batches: list[list[Example]] = [[]]
    for example in sorted(examples, key=lambda each: each.tokens, reverse=True):
        if batches[-1] and _padded_tokens([*batches[-1], example]) > budget:
            batches.append([])
        batches[-1].append(example)
    return batches


def _padded_tokens(examples: Sequence[Example]) -> int:
    source = max(len(example.source) for example in examples)
    return len(examples) * (source + max(len(example.target) for example in examples))


def _tokens(examples: Sequence[Example]) -> int:
    return sum(example.tokens for example in examples)


def _balance(
    examples: Sequence[Example], count: int, cost: Callable[[Example], int]
) -> list[list[Example]]:
    """Split examples into `count` bins: the costliest first, each to the lightest bin."""
    bins: list[list[Example]] = [[] for _ in range(count)]
    loads = [(0, number) for number in range(count)]
    for example in sorted(examples, key=cost, reverse=True):
        load, lightest = loads[0]
        bins[lightest].append(example)
        heapq.heapreplace(loads, (load + cost(example), lightest))
    return bins


def state_bytes(parameters: int, zero_stage: int, ranks: int, *, offload: bool) -> int:
    """Return the peak bytes of a rank's weights, gradients, master weights and Adam moments."""
    weights = 4  # Even ZeRO 3 keeps a model of this size gathered during a pass.
    gradients = 4 / ranks if zero_stage >= 2 else 4
    optimizer = 0 if offload else 12 / ranks if zero_stage >= 1 else 12
    return int(parameters * (weights + gradients + optimizer))


def tokens_that_fit(memory: int, states: int, bytes_a_token: int) -> int:
    return max(1, int(USABLE * memory - states) // bytes_a_token)
