"""Which device to use, and what it is fast at."""

import os
import time

import torch


def best_device(gpu_allowed: bool = True) -> torch.device:
    """Ray does not hide a node's GPUs from a process that reserved none, so callers must say."""
    return torch.device("cuda" if gpu_allowed and torch.cuda.is_available() else "cpu")


def free_gib(gpu: torch.device) -> float:
    """With what PyTorch has reserved and does not use, as after a training step."""
    idle = torch.cuda.memory_reserved(gpu) - torch.cuda.memory_allocated(gpu)
    return (torch.cuda.mem_get_info(gpu)[0] + idle) / 2**30


def bf16_is_fast(device: torch.device) -> bool:
    """PyTorch and DeepSpeed accept bf16 everywhere, also where it is many times slower."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def has_onednn(device: torch.device) -> bool:
    """Whether PyTorch's oneDNN has fast kernels for this device, in int8 too."""
    return (
        device.type == "cpu"
        and torch.backends.mkldnn.is_available()
        and torch.cpu._is_avx2_supported()
    )


def keep_few_kernels(count: int) -> None:
    """Takes effect only before the process's first product in oneDNN.

    oneDNN and PyTorch each keep 1,024 kernels, and every length of text makes new ones. Left among
    freed tensors, they keep the heap from being reused. It then grows by a megabyte a summary, and
    by over a hundred an update in bf16.
    """
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, str(count))


def matmul_peak(device: torch.device, dtype: torch.dtype, seconds: float = 0.03) -> float:
    """FLOPs a second: the best of ever larger square products, until one takes `seconds`."""
    best, size, took = 0.0, 128, 0.0
    while took < seconds and size < 8192:
        size *= 2
        matrix = torch.randn(size, size, device=device, dtype=dtype)
        product = torch.empty_like(matrix)
        other = matrix.clone().T
        for _ in range(3):
            began = time.perf_counter()
            torch.mm(matrix, other, out=product)[0, 0].item()  # which waits for a GPU
            took = time.perf_counter() - began
            best = max(best, 2 * size**3 / took)
    return best


def is_out_of_memory(error: BaseException) -> bool:
    """PyTorch has an exception for a GPU's memory, and only a message for the CPU's."""
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or (
        isinstance(error, RuntimeError) and "DefaultCPUAllocator" in str(error)
    )
