"""One timed run of one decoder, in a process of its own. `decode.py` starts it.

It reads a Job as JSON on standard input, and prints a Run. Imports are late, so that each system
pays for its own alone.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class Job:
    model: str | None  # a folder, or None for bart-large with random weights
    sources: list[list[int]]
    decodings: list[dict[str, Any]]  # DecodingSettings, one for each source
    threads: int
    system: str = "lsum"
    options: dict[str, Any] = field(default_factory=dict)
    warm_up: bool = True


@dataclass(frozen=True)
class Run:
    seconds: float
    tokens: int
    latency: float  # the mean wait for a summary, from when it was asked for
    memory: float = 0.0  # the peak in GiB: resident on a CPU, allocated on a GPU
    step: float = 0.0  # lsum's mean, in seconds, after the first, which encodes the sources
    device: str = "cpu"


Decoder = Callable[[Job], Run]


def random_bart() -> Any:
    import torch
    from transformers import BartConfig, BartForConditionalGeneration

    torch.manual_seed(0)
    return BartForConditionalGeneration(BartConfig()).eval()


def lsum(job: Job) -> Decoder:
    import torch

    from lsum_core.decoding.beam_search import Hypothesis, Request
    from lsum_core.decoding.engine import Engine
    from lsum_core.devices import best_device
    from lsum_core.models.bart.checkpoint import Checkpoint
    from lsum_core.models.folder import open_model
    from lsum_core.models.settings import DecodingSettings, EngineSettings

    torch.set_num_threads(job.threads)
    if job.model:
        checkpoint = Checkpoint.of_folder(open_model(job.model))
    else:
        checkpoint = Checkpoint.of_model(random_bart())
    engine = Engine.load(checkpoint, EngineSettings(), best_device())
    device = engine.network.precision.device.type

    def decode(job: Job) -> Run:
        """Each of `clients` asks again as soon as it has its answer."""
        settings = (DecodingSettings(**decoding) for decoding in job.decodings)
        requests = list(map(Request, job.sources, settings))
        clients = job.options.get("clients", len(requests))
        asked: dict[Future[list[Hypothesis]], float] = {}
        waits, tokens, clock = [], 0, [time.perf_counter()]
        while requests or asked:
            while requests and len(asked) < clients:
                asked[engine.submit(requests.pop(0))] = clock[-1]
            engine.step()
            clock.append(time.perf_counter())
            for future in [future for future in asked if future.done()]:
                waits.append(clock[-1] - asked.pop(future))
                tokens += len(future.result()[0].tokens)
        step = (clock[-1] - clock[1]) / (len(clock) - 2)
        return Run(clock[-1] - clock[0], tokens, sum(waits) / len(waits), step=step, device=device)

    return decode


def transformers(job: Job) -> Decoder:
    import torch
    from transformers import BartForConditionalGeneration

    from lsum_core.devices import best_device, bf16_is_fast
    from lsum_core.models.gpu_kernels import disable_cudnn_attention
    from lsum_core.models.pretrained import generation_config
    from lsum_core.models.settings import OPENING_TOKENS, DecodingSettings

    disable_cudnn_attention()  # Otherwise an H100 would spend the run on a plan for each length.
    torch.set_num_threads(job.threads)
    device = best_device()
    dtype = torch.bfloat16 if bf16_is_fast(device) else torch.float32
    load = BartForConditionalGeneration.from_pretrained
    bart = (load(job.model, dtype=dtype) if job.model else random_bart()).to(device, dtype)

    def decode(job: Job) -> Run:
        config = generation_config(bart, DecodingSettings(**job.decodings[0]))
        sources, size = sorted(job.sources, key=len), job.options["batch"]
        waits, tokens, began = [], 0, time.perf_counter()
        for first in range(0, len(sources), size):
            rows = [torch.tensor(source, device=device) for source in sources[first : first + size]]
            batch = torch.nn.utils.rnn.pad_sequence(rows, True, config.pad_token_id)
            mask = batch != config.pad_token_id
            outputs = bart.generate(batch, attention_mask=mask, generation_config=config)
            for output in outputs[:, OPENING_TOKENS:].tolist():
                tokens += output.index(config.eos_token_id)
                waits.append(time.perf_counter() - began)
        return Run(waits[-1], tokens, sum(waits) / len(waits), device=bart.device.type)

    return decode


def ctranslate2(job: Job) -> Decoder:
    os.environ.update(job.options["environment"])
    import ctranslate2
    from tokenizers import Tokenizer

    tokenizer, workers = Tokenizer.from_file(f"{job.model}/tokenizer.json"), job.options["workers"]
    translator = ctranslate2.Translator(
        job.options["converted"],
        compute_type="int8",
        inter_threads=workers,
        intra_threads=job.threads // workers,
    )

    def decode(job: Job) -> Run:
        decoding, began = job.decodings[0], time.perf_counter()
        results = translator.translate_batch(
            [list(map(tokenizer.id_to_token, source)) for source in job.sources],
            target_prefix=[["<s>"]] * len(job.sources),  # which counts in its lengths
            max_batch_size=job.options["batch"],
            beam_size=decoding["beams"],
            length_penalty=decoding["length_penalty"],
            no_repeat_ngram_size=decoding["no_repeat_ngram"],
            min_decoding_length=decoding["min_tokens"] + 1,
            max_decoding_length=decoding["max_tokens"] + 1,
            asynchronous=True,
        )

        def wait(result: Any) -> tuple[int, float]:
            return len(result.result().hypotheses[0]) - 1, time.perf_counter() - began

        with ThreadPoolExecutor(len(results)) as waiters:
            tokens, waits = zip(*waiters.map(wait, results), strict=True)
        return Run(max(waits), sum(tokens), sum(waits) / len(waits))

    return decode


def main() -> None:
    job = Job(**json.load(sys.stdin))
    decode = {each.__name__: each for each in (lsum, transformers, ctranslate2)}[job.system](job)
    if job.warm_up:
        brief = job.decodings[0] | {"min_tokens": 4, "max_tokens": 4}
        decode(replace(job, sources=[job.sources[0][:16]], decodings=[brief]))
    run = decode(job)
    if (torch := sys.modules.get("torch")) and torch.cuda.is_available():
        run = replace(run, memory=torch.cuda.max_memory_allocated() / 2**30)
    print(json.dumps(asdict(run)))


if __name__ == "__main__":
    main()
