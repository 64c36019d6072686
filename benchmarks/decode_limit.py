"""How fast a decoding step could be, given this machine's memory bandwidth and matmul speed."""

import time
from collections.abc import Callable
from pathlib import Path

import torch
from decoders import Job

from lsum_core.decoding.precision import Precision
from lsum_core.devices import best_device
from lsum_core.models.bart.checkpoint import Architecture


def least_seconds(work: Callable[[], torch.Tensor]) -> float:
    times = []
    for _ in range(10):
        began = time.perf_counter()
        work().flatten()[0].item()  # which waits for a GPU
        times.append(time.perf_counter() - began)
    return min(times)


def describe(job: Job, step: float) -> str:
    config = Path(job.model, "config.json").read_text() if job.model else "{}"
    shape = Architecture.model_validate_json(config)
    width, layers = shape.d_model, shape.decoder_layers
    precision = Precision.choose("auto", device := best_device(), width)

    gigabyte = torch.ones(250_000_000, device=device)
    bandwidth = 1e9 / least_seconds(gigabyte.sum)
    rows = precision.place(torch.randn(8192 if device.type == "cuda" else 256, 4096))
    linear = precision.linear(torch.randn(4096, 4096), torch.zeros(4096))
    peak = 2 * rows.numel() * 4096 / least_seconds(lambda: linear(rows))

    # A step reads each weight once, and each key and value of the sources and of half a summary.
    weights = layers * (6 * width + 2 * shape.decoder_ffn_dim) * width + shape.vocab_size * width
    weight_bytes = weights * (1 if precision.name == "int8" else precision.activations.itemsize)
    size = precision.cache.itemsize
    sources = sum(map(len, job.sources)) * (1 if precision.sources_in_bytes else size)
    summaries = sum(each["max_tokens"] for each in job.decodings) / 2 * size
    cache_bytes = (sources + summaries) * layers * 2 * width
    operations = 2 * weights * sum(each["beams"] for each in job.decodings)
    products, attention = max(operations / peak, weight_bytes / bandwidth), cache_bytes / bandwidth
    return (
        f"a step takes {1e3 * step:.1f} ms in {precision.name}. At {bandwidth / 1e9:.1f} GB/s and "
        f"{peak / 1e9:.0f} GOP/s its products need {1e3 * products:.1f} ms and its attention "
        f"{1e3 * attention:.1f} ms: it runs at {(products + attention) / step:.0%} of the limit."
    )
