"""Trains the tiny model under several DeepSpeed layouts, in real processes and with no Ray.

This imports only what a bare GPU machine has: PyTorch, transformers and DeepSpeed.
"""

import os
import random
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import torch
import torch.distributed as dist
import torch.multiprocessing
from safetensors.torch import load_file, save_file
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from lsum_core.models.controls import Style, conditioning_for
from lsum_core.models.example import Example

STEPS = 4
RATE = 1e-2
# Adam's usual epsilon makes the update nearly blind to the gradient's scale, and turns rounding
# in a gradient near 0 into a whole step. This one lets the tests see a wrong scale.
OPTIMIZER = {"epsilon": 1e-2, "clip": 1.0}


@dataclass(frozen=True)
class Layout:
    compute: dict = field(default_factory=dict)
    dropout: float = 0.0
    saves: str | None = None  # the state after step 2 goes under this name
    resumes: str | None = None
    untied: bool = False
    watches_reductions: bool = False
    counts_exchanges: bool = False
    other_model: str | None = None  # the folder of a model that is no BART
    lora: int | None = None  # its rank


class Reductions(TorchDispatchMode):
    """Records the type and size of each tensor that PyTorch is asked to add up across ranks."""

    def __init__(self):
        super().__init__()
        self.elements = Counter()

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if operator.namespace == "c10d" and "reduce" in operator.name():
            for tensor in filter(torch.is_tensor, tree_leaves(args)):
                self.elements[str(tensor.dtype)] += tensor.numel()
        return operator(*args, **kwargs or {})


def examples_of(step):
    """Uneven lengths; step 3 has one example, which leaves a second rank idle."""
    rng = random.Random(step)

    def words():
        return [rng.randrange(4, 250) for _ in range(rng.randint(1, 9))]

    examples = []
    for _ in range(1 if step == 3 else 7):
        sentences = [[0, *words()] for _ in range(rng.randint(1, 4))]
        source = [token for sentence in sentences for token in sentence]
        labels = [rng.randrange(2) for _ in sentences]
        target = [0, *words(), 2]
        conditioning = (
            conditioning_for(Style().at_grade(10), 9 * np.arange(len(target))[::-1]) / 100
        )
        examples.append(
            Example([*source, 2], target, labels, conditioning if len(target) % 3 else None)
        )
    return examples


def train(model_folder, scratch, layouts, *, ranks, device="cpu"):
    """Each layout's losses and final weights, by its name."""
    arguments = (model_folder, scratch, layouts, ranks, device)
    torch.multiprocessing.spawn(_rank, arguments, nprocs=ranks)
    return torch.load(scratch / "results.pt")


def join_ranks(rank, ranks, scratch, device="cpu"):
    """Make this process one rank of a group, and return its device."""
    os.environ.update(GLOO_SOCKET_IFNAME="lo", NCCL_SOCKET_IFNAME="lo")
    os.environ.update(DS_ACCELERATOR=device, LOCAL_RANK=str(rank))
    os.environ.update(RANK=str(rank), WORLD_SIZE=str(ranks))
    torch.set_num_threads(1)
    backend = "nccl" if device == "cuda" else "gloo"
    meeting = f"file://{scratch}/meeting-{ranks}-{device}"
    dist.init_process_group(backend, init_method=meeting, rank=rank, world_size=ranks)
    if device == "cpu":
        return torch.device("cpu")
    torch.cuda.set_device(rank)  # NCCL sends Python objects from the current device
    return torch.device(device, rank)


def _rank(rank, model_folder, scratch, layouts, ranks, device):
    device = join_ranks(rank, ranks, scratch, device)
    results = {name: _run(model_folder, scratch, each, device) for name, each in layouts.items()}
    if rank == 0:
        torch.save(results, scratch / "results.pt")
    dist.destroy_process_group()


def _run(model_folder, scratch, layout, device):
    from lsum_core.models.bart.model import MultiLabelBart, load_for_training
    from lsum_core.training.settings import ComputeSettings, StageSettings
    from lsum_core.training.trainer import Trainer

    stage = StageSettings(objective="summarize", extractive_weight=0.5, optimizer=OPTIMIZER)
    compute = ComputeSettings(**{"precision": "fp32", "zero_stage": 0} | layout.compute)
    model = load_for_training(
        model_folder, 0, extractive=True, controls=True, dropout=layout.dropout
    )
    if layout.untied:
        bart = model.bart
        for table in (bart.model.decoder.embed_tokens, bart.lm_head):
            table.weight = torch.nn.Parameter(table.weight.detach().clone())
        model = MultiLabelBart(bart, extractive=True, controls=True)
    if layout.other_model:
        model = _other_model(layout)
    if layout.resumes:
        model.load_weights(load_file(scratch / f"{layout.resumes}.weights"))
    engine = Trainer(model, stage, compute, device, seed=0)
    if layout.resumes:
        engine.restore_optimizer(load_file(scratch / f"{layout.resumes}.moments"), step=2)
    first = engine.weights()

    losses = []
    for step in range(3 if layout.resumes else 1, STEPS + 1):
        losses.append(engine.update(engine.collate(examples_of(step)), step, RATE).loss)
        if step == 2 and layout.saves:
            weights, moments = engine.weights(), engine.moments()
            if engine.rank == 0:
                save_file(weights, scratch / f"{layout.saves}.weights")
                save_file(moments, scratch / f"{layout.saves}.moments")
            dist.barrier()
    result = {"losses": losses, "first": first, "weights": engine.weights()}
    if layout.counts_exchanges:
        with torch.profiler.profile() as profile:
            engine.update(engine.collate(examples_of(1)), 1, RATE)
        result["exchanges"] = sum(event.name.startswith("c10d::") for event in profile.events())
    if layout.watches_reductions:
        with Reductions() as reductions:
            engine.update(engine.collate(examples_of(1)), 1, RATE)
        result["reduced"] = dict(reductions.elements)
    engine.close()
    return result


def _other_model(layout):
    from lsum_core.models.transformer.settings import LoraSettings
    from lsum_core.objectives.settings import ObjectiveSettings
    from lsum_core.summarizers.kinds import KINDS, open_summarizing_model

    start, lora = open_summarizing_model(layout.other_model), layout.lora
    stage, kind = ObjectiveSettings(objective="summarize", dropout=0), KINDS[start.card.kind]
    torch.manual_seed(0)
    return kind.build(start.uri, kind.tokenizer(start), stage, lora and LoraSettings(rank=lora))


def distance(result, reference):
    """Between two results' weights, as a share of how far training moved the reference's."""

    def flat(weights):
        return torch.cat([tensor.flatten() for tensor in weights.values()])

    moved = flat(reference["weights"]) - flat(reference["first"])
    return ((flat(result["weights"]) - flat(reference["weights"])).norm() / moved.norm()).item()
