"""Which examples an update takes, and how the ranks share them.

The first is a function of the seed and the step alone, so a resume needs no saved position and
the number of workers cannot change what is learnt.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from lsum_core.objectives.example import Example

MicroBatch = list[Example]


@lru_cache(maxsize=1)
def _shuffled(rows: int, seed: int, epoch: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, epoch]).permutation(rows)


def rows_of_update(step: int, rows: int, batch_size: int, seed: int) -> tuple[int, list[int]]:
    """The epoch and the rows of update number `step`. Both count from 1."""
    finished_epochs, turn = divmod(step - 1, math.ceil(rows / batch_size))
    order = _shuffled(rows, seed, finished_epochs + 1)
    return finished_epochs + 1, order[turn * batch_size : (turn + 1) * batch_size].tolist()


def padded_tokens(examples: Sequence[Example]) -> int:
    widest_source = max(len(example.source) for example in examples)
    return len(examples) * (widest_source + max(len(example.target) for example in examples))


def pack(examples: Sequence[Example], budget: int) -> list[MicroBatch]:
    """Group similar lengths within the budget. An example over the budget goes alone."""
    micro_batches: list[MicroBatch] = []
    for example in sorted(examples, key=lambda example: -example.tokens):
        if micro_batches and padded_tokens([*micro_batches[-1], example]) <= budget:
            micro_batches[-1].append(example)
        else:
            micro_batches.append([example])
    return micro_batches


def share_out(examples: Sequence[Example], ranks: int, budget: int) -> list[list[MicroBatch]]:
    """Each rank's micro-batches: about equal tokens, and equally many, or ZeRO would hang.

    A rank that is short of work gets empty micro-batches.
    """
    shares: list[list[Example]] = [[] for _ in range(ranks)]
    loads = [0] * ranks
    for example in sorted(examples, key=lambda example: -example.tokens):
        lightest = loads.index(min(loads))
        shares[lightest].append(example)
        loads[lightest] += example.tokens
    packed = [pack(share, budget) for share in shares]
    most = max(map(len, packed))
    return [batches + [[] for _ in range(most - len(batches))] for batches in packed]
