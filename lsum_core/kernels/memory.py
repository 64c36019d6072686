"""Memory that the kernels read and write."""

import mmap
from contextlib import suppress
from math import prod

import torch
from torch import Tensor


def empty(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    """Return a buffer of a known type on the CPU, whatever the process's defaults are."""
    return torch.empty(shape, dtype=dtype, device="cpu")


def in_huge_pages(*shape: int) -> Tensor:
    """Return bytes of zeros. Small pages are slow to fault in, and each costs a lookup to read."""
    memory = mmap.mmap(-1, prod(shape), mmap.MAP_PRIVATE)
    with suppress(OSError):  # Linux may be built without huge pages.
        memory.madvise(mmap.MADV_HUGEPAGE)
    return torch.frombuffer(memory, dtype=torch.int8).view(shape)
