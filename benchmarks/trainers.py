"""lsum's step and `Seq2SeqTrainer`'s, each in a process of its own, an update at a time."""

import multiprocessing
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch.nn.utils.rnn import pad_sequence
from train_examples import MODEL

from lsum_core.devices import best_device
from lsum_core.models.example import Example
from lsum_core.models.gpu_kernels import disable_cudnn_attention
from lsum_core.training.settings import HUGE_PAGES

DROPOUT: dict[str, Any] = {"dropout": 0.1, "attention_dropout": 0.0, "activation_dropout": 0.0}
RATE = 3e-5
REPEATS = 2 if torch.cuda.is_available() else 1  # the first fills the GPU allocator's cache
WARM_UP = [Example([0, 9, 2], [0, 9, 2])]


@dataclass(frozen=True)
class Timing:
    seconds: float
    memory: float  # the peak, in GiB: the process's resident size, or what is allocated on a GPU
    device: str  # This is the type of the device that held the model.


@cache
def bart(name: str | None) -> Any:
    """Load a model by its name or folder. None is bart-large with random weights."""
    from transformers import BartConfig, BartForConditionalGeneration
    from transformers import BartForConditionalGeneration as Bart

    from lsum_core.models.folder import open_model
    from lsum_core.models.pretrained import load_pretrained

    if name:
        return load_pretrained(Bart, open_model(name).path, attn_implementation="sdpa", **DROPOUT)
    return BartForConditionalGeneration(BartConfig(**DROPOUT))  # SDPA is the default


def engine_of(model: Any, **compute: Any) -> Any:
    from lsum_core.models.bart.model import MultiLabelBart
    from lsum_core.training.settings import ComputeSettings, StageSettings
    from lsum_core.training.trainer import Trainer

    model, stage = MultiLabelBart(model, extractive=False), StageSettings(objective="summarize")
    return Trainer(model, stage, ComputeSettings(**compute), best_device(), seed=0)


def lsum(name: str | None) -> Callable[[Sequence[Example], int], float]:
    os.environ.update(LOCAL_RANK="0", GLOO_SOCKET_IFNAME="lo", NCCL_SOCKET_IFNAME="lo")
    backend = "nccl" if best_device().type == "cuda" else "gloo"
    dist.init_process_group(backend, store=dist.HashStore(), rank=0, world_size=1)
    engine = engine_of(bart(name))

    def update(examples: Sequence[Example], _: int) -> float:
        for _repeat in range(REPEATS):
            began = _now()
            engine.update(engine.collate(examples), 1, RATE)
        return _now() - began

    return update


def trainer(precision: str, name: str | None) -> Callable[[Sequence[Example], int], float]:
    """Its clock leaves out collating, and the examples come already grouped."""
    from transformers import (
        PrinterCallback,
        Seq2SeqTrainer,
        Seq2SeqTrainingArguments,
        TrainerCallback,
    )

    disable_cudnn_attention()  # Otherwise an H100 would spend the run on a plan for each length.
    model = bart(name).to(best_device(), torch.bfloat16 if precision == "pure bf16" else None)
    adam = torch.optim.AdamW(model.parameters(), RATE, fused=True)  # its moments outlive a Trainer
    times: list[float] = []
    computed: set[torch.dtype] = set()
    model.lm_head.register_forward_hook(lambda _, __, logits: computed.add(logits.dtype))

    class Clock(TrainerCallback):
        def on_step_begin(self, *_: Any, **__: Any) -> None:
            times.append(_now())

        on_step_end = on_step_begin

    def collate(examples: list[Example]) -> dict[str, torch.Tensor]:
        pad = model.config.pad_token_id
        source = pad_sequence([torch.tensor(each.source) for each in examples], True, pad)
        labels = pad_sequence([torch.tensor(each.target) for each in examples], True, -100)
        inputs = {"input_ids": source, "attention_mask": (source != pad).long(), "labels": labels}
        return inputs | {"decoder_input_ids": model.prepare_decoder_input_ids_from_labels(labels)}

    def update(examples: Sequence[Example], batch_size: int) -> float:
        with tempfile.TemporaryDirectory() as scratch:
            arguments = Seq2SeqTrainingArguments(
                scratch,
                max_steps=REPEATS,
                per_device_train_batch_size=batch_size,
                gradient_accumulation_steps=-(-len(examples) // batch_size),
                train_sampling_strategy="sequential",
                label_smoothing_factor=0.1,
                bf16=precision == "bf16",
                use_cpu=model.device.type == "cpu",
                remove_unused_columns=False,
                save_strategy="no",
                disable_tqdm=True,
            )
            data: Any = list(examples)
            run = Seq2SeqTrainer(model, arguments, collate, data, optimizers=(adam, None))
            run.remove_callback(PrinterCallback)
            run.add_callback(Clock)
            run.train()
        if computed != {torch.float32 if precision == "fp32" else torch.bfloat16}:
            raise RuntimeError(f"The {precision} Trainer computed in {computed}.")
        return times[-1] - times[-2]

    return update


@cache
def _system(name: str, model: str | None) -> Callable[[Sequence[Example], int], float]:
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # the libraries' logs are not results
    update = lsum(model) if name == "lsum" else trainer(name, model)
    update(WARM_UP, 1)
    return update


def _measure(name: str, model: str | None, examples: Sequence[Example], batch_size: int) -> Timing:
    update = _system(name, model)
    if (device := bart(model).device.type) == "cpu":
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        seconds = update(examples, batch_size)
        peak = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]
        return Timing(seconds, int(peak) / 2**20, device)
    try:
        torch.cuda.reset_peak_memory_stats()
        seconds = update(examples, batch_size)
        return Timing(seconds, torch.cuda.max_memory_allocated() / 2**30, device)
    except torch.OutOfMemoryError:
        bart(model).zero_grad()
        return Timing(torch.inf, torch.inf, device)
    finally:
        torch.cuda.empty_cache()  # the other system needs the room


def _set_environment(environment: dict[str, str]) -> None:
    os.environ.update(environment)


def _now() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


@contextmanager
def started(name: str, model: str | None = MODEL) -> Iterator[Callable[..., Timing]]:
    """`name` is "lsum", or the Trainer's precision: "fp32", "bf16" or "pure bf16"."""
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, _set_environment, (HUGE_PAGES,)) as process:
        yield lambda update, size=1: process.submit(_measure, name, model, update, size).result()
