"""Which device to use, and what it is fast at."""

import logging
import os
import re
import time
import warnings
from collections.abc import Sequence
from pathlib import Path

import torch

from lsum_core.errors import UserError
from lsum_core.settings import DeviceName

log = logging.getLogger(__name__)


def best_device(name: DeviceName = "auto") -> torch.device:
    """Return the device of this name. `auto` is a GPU if PyTorch can use one, or else the CPU."""
    if name == "cpu":
        return torch.device("cpu")
    if (problem := gpu_problem()) is None:
        return torch.device("cuda")
    if name == "gpu":
        raise UserError(f"A GPU was asked for, and none can be used. {problem}")
    if any(Path("/dev").glob("nvidia[0-9]*")) and os.environ.get("CUDA_VISIBLE_DEVICES") != "":
        log.warning("This machine's GPU cannot be used, so its CPUs do the work. %s", problem)
    return torch.device("cpu")


def gpu_problem() -> str | None:
    """Return why PyTorch cannot compute on a GPU in this process, with the remedy, or None."""
    release = f"PyTorch {torch.__version__}"
    if not torch.backends.cuda.is_built():
        return f"{release} was built without CUDA. Install a CUDA build of it."
    try:
        with warnings.catch_warnings(action="ignore"):  # PyTorch warns of an old card, and goes on.
            torch.cuda.init()
    except RuntimeError as error:
        return (
            f"{release} needs an NVIDIA GPU with a driver for CUDA {torch.version.cuda}, and says: "
            f"{str(error).splitlines()[0]}"
        )
    major, minor = torch.cuda.get_device_capability()
    if torch.version.cuda and not has_kernels(10 * major + minor, torch.cuda.get_arch_list()):
        return (
            f"{release} has no kernels for the {torch.cuda.get_device_name()}, whose compute "
            f"capability is {major}.{minor}. Install a build that has them, or use another GPU."
        )
    return None


def has_kernels(capability: int, targets: Sequence[str]) -> bool:
    """Return whether a build for `targets` runs on a card whose capability is, say, 89 for 8.9.

    Machine code (`sm_80`) runs on later cards of the same major version, and PTX (`compute_80`) on
    all later cards.
    """
    return any(
        int(version) <= capability and (kind == "compute" or int(version) // 10 == capability // 10)
        for kind, version in re.findall(r"(sm|compute)_(\d+)", " ".join(targets))
    )


def free_gib(gpu: torch.device) -> float:
    """Return a GPU's free memory, with what PyTorch has reserved and does not use."""
    idle = torch.cuda.memory_reserved(gpu) - torch.cuda.memory_allocated(gpu)
    return (torch.cuda.mem_get_info(gpu)[0] + idle) / 2**30


def bf16_is_fast(device: torch.device) -> bool:
    """Return whether bf16 is native. PyTorch accepts it elsewhere too, but many times slower."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def has_onednn(device: torch.device) -> bool:
    """Return whether PyTorch's oneDNN has fast kernels for this device, in int8 too."""
    return (
        device.type == "cpu"
        and torch.backends.mkldnn.is_available()
        and torch.cpu._is_avx2_supported()
    )


def keep_few_kernels(count: int) -> None:
    """Limit the kernels that oneDNN caches. Call it before the process's first product.

    oneDNN and PyTorch each keep 1,024 kernels, and every length of text makes new ones. Left among
    freed tensors, they keep the heap from being reused. It then grows by a megabyte a summary, and
    by over a hundred an update in bf16.
    """
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, str(count))


def matmul_peak(device: torch.device, dtype: torch.dtype, seconds: float = 0.03) -> float:
    """Return the best FLOPs a second of ever larger square products, until one takes `seconds`."""
    best, size, took = 0.0, 128, 0.0
    while took < seconds and size < 8192:
        size *= 2
        matrix = torch.randn(size, size, device=device, dtype=dtype)
        product = torch.empty_like(matrix)
        other = matrix.clone().T
        for _ in range(3):
            began = time.perf_counter()
            torch.mm(matrix, other, out=product)[0, 0].item()  # `item` waits for a GPU.
            took = time.perf_counter() - began
            best = max(best, 2 * size**3 / took)
    return best


def is_out_of_memory(error: BaseException) -> bool:
    """Return whether memory ran out. For a CPU, PyTorch says so only in its message."""
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or (
        isinstance(error, RuntimeError) and "DefaultCPUAllocator" in str(error)
    )
