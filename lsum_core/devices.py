"""Which device to use, and what it is fast at."""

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
