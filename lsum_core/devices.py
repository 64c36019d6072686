"""Which device to use, and what it is fast at."""

import torch


def best_device(gpu_allowed: bool = True) -> torch.device:
    """Ray does not hide a node's GPUs from a process that reserved none, so callers must say."""
    return torch.device("cuda" if gpu_allowed and torch.cuda.is_available() else "cpu")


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
