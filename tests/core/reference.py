"""Small random BARTs, and what transformers' `generate` writes with them."""

import torch
from transformers import BartConfig, BartForConditionalGeneration

from lsum_core.models.bart import generation_config


def random_bart(seed, end_bias=0.0, **config):
    """Every weight is random, biases and norms too, so that none can be left out unnoticed."""
    torch.manual_seed(seed)
    sizes = {"vocab_size": 60, "d_model": 32, "max_position_embeddings": 256, "init_std": 0.3}
    for stack in ("encoder", "decoder"):
        sizes |= {f"{stack}_layers": 2, f"{stack}_attention_heads": 2, f"{stack}_ffn_dim": 48}
    bart = BartForConditionalGeneration(BartConfig(**sizes | config)).eval()
    for tensor in (*bart.parameters(), bart.final_logits_bias[0]):
        if tensor.dim() == 1:
            tensor.data += 0.1 * torch.randn_like(tensor)
    bart.final_logits_bias[0, bart.config.eos_token_id] += end_bias
    return bart


def generate(bart, request, **options):
    config = generation_config(bart, request.settings)
    output = bart.generate(torch.tensor([request.source]), generation_config=config, **options)
    return output[0, 2:-1].tolist()
