"""Small random BARTs, engines of them, and what transformers' `generate` writes with them."""

import torch
from transformers import BartConfig, BartForConditionalGeneration

from lsum_core.decoding.beam_search import Request
from lsum_core.decoding.engine import Engine
from lsum_core.decoding.ragged import RaggedBatch
from lsum_core.models.bart.checkpoint import Checkpoint
from lsum_core.models.pretrained import generation_config
from lsum_core.models.settings import DecodingSettings, EngineSettings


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


CPU = torch.device("cpu")
BARTS = [
    random_bart(0),
    random_bart(1, end_bias=4.0),
    random_bart(2, end_bias=2.0, scale_embedding=True, activation_function="relu"),
    random_bart(3, end_bias=3.0, tie_word_embeddings=False, decoder_attention_heads=4),
]


def engine_of(bart=BARTS[0], batch=RaggedBatch, **options):
    engine = Engine.load(Checkpoint.of_model(bart), EngineSettings(**options), CPU)
    engine.batch = batch(engine.network)
    return engine


def request_of(seed=0, length=10, processors=(), source=5, **options):
    words = torch.randint(4, 60, [source], generator=torch.Generator().manual_seed(seed)).tolist()
    decoding = DecodingSettings(**{"min_tokens": length, "max_tokens": length} | options)
    return Request([0, *words, 2], decoding, processors)


def drain(engine, futures):
    while engine.running or engine.waiting:
        engine.step()
    return [future.result(0)[0].tokens for future in futures]
