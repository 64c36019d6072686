"""Two choices that keep a GPU on its fast kernels, in training and in decoding."""

import torch
from torch import Tensor
from torch.nn import functional

# A GPU's fastest matrix products need aligned rows, and a row of 50,265 logits is not aligned. On a
# CPU, padding would only add a copy.
VOCABULARY_MULTIPLE = {"cpu": 1, "cuda": 64}


def disable_cudnn_attention() -> None:
    """Leave `scaled_dot_product_attention` to its other backends, for the rest of the process."""
    # On an H100 it prefers cuDNN, which builds a new plan for each new length of text. The switch
    # is shared by all threads, so a `with sdpa_kernel` in one would turn it back on for the others.
    torch.backends.cuda.enable_cudnn_sdp(False)


def pad_vocabulary(tensor: Tensor, value: float = 0.0) -> Tensor:
    """Pad a table [vocabulary, width] or a bias [vocabulary] to its device's multiple of rows."""
    missing = -len(tensor) % VOCABULARY_MULTIPLE[tensor.device.type]
    if not missing:
        return tensor
    return functional.pad(tensor, (0, 0) * (tensor.dim() - 1) + (0, missing), value=value)
