"""Yu et al.'s sentence classifier, which reads the mean of a sentence's encoder states.

The paper reads the state at the <s> before each sentence. BART was pretrained with one <s> only,
so those states are almost the same, and a classifier of them learns nothing.
"""

import torch
from torch import Tensor

from lsum_core.models.settings import TokenSpace


def sentence_means(logits: Tensor, tokens: Tensor, architecture: TokenSpace) -> Tensor:
    """Replace each token's logit by its sentence's mean. A sentence begins at an <s>.

    The classifier is linear, so this is its logit for the mean of the sentence's states.
    """
    sentence = torch.as_tensor(tokens == architecture.bos_token_id).cumsum(0)
    means = logits.new_zeros(len(tokens) + 1).float()
    return means.scatter_reduce(0, sentence, logits.float(), "mean", include_self=False)[sentence]
