"""Memory for what a kernel streams through."""

import mmap
from contextlib import suppress
from math import prod

import torch
from torch import Tensor


def in_huge_pages(*shape: int) -> Tensor:
    """Return bytes of zeros. Small pages are slow to fault in, and each costs a lookup to read."""
    memory = mmap.mmap(-1, prod(shape), mmap.MAP_PRIVATE)
    with suppress(OSError):  # Linux may be built without huge pages.
        memory.madvise(mmap.MADV_HUGEPAGE)
    return torch.frombuffer(memory, dtype=torch.int8).view(shape)
