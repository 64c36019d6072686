"""Where a request's beams keep their keys and values.

Beams share most of their past, so a request has one pool of slots, a slot for each token, and a
mask says which beam sees which. Reordering beams reorders the mask's rows and moves no key. A slot
that no beam sees any more is used again, so the pool stays about as long as one summary.
"""

import numpy as np

from lsum_core.decoding.beam_search import Request
from lsum_core.decoding.processors.base import Indices


def most_slots(request: Request) -> int:
    """Return the slots that a request needs at worst, which is if its beams share no token."""
    return request.settings.beams * request.steps


class SlotMapping:
    def __init__(self) -> None:
        self.visible = np.zeros((1, 0), bool)  # [beams, slots]; every slot has been written
        self.newest: Indices = np.zeros(0, np.int64)  # each beam's slot for the coming step

    def __len__(self) -> int:
        return self.visible.shape[1]

    def branch(self, parents: Indices) -> None:
        """Advance a step: each beam sees the slots that its parent saw, and one of its own."""
        beams, length = len(parents), len(self)
        visible = np.hstack([self.visible[parents], np.zeros((beams, beams), bool)])
        self.newest = np.flatnonzero(~visible.any(0))[:beams]
        visible[np.arange(beams), self.newest] = True
        self.visible = visible[:, : max(length, self.newest[-1] + 1)]
