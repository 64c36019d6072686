"""The DeepSpeed step, and its state as full fp32 tensors that no worker count is tied to.

Every method but `collate` is collective: all ranks call it together.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import deepspeed
import numpy as np
import torch
import torch.distributed as dist
from deepspeed import utils as zero_utils
from deepspeed.runtime.bf16_optimizer import BF16_Optimizer
from torch import Tensor, nn

from lsum_core.devices import bf16_is_fast, keep_few_kernels
from lsum_core.errors import Diverged
from lsum_core.models.example import Example
from lsum_core.models.trainable import TrainableModel, Weights
from lsum_core.training.batches import CPU_MICRO_BATCH, partition, state_bytes, tokens_that_fit
from lsum_core.training.losses import MicroBatch, count_units, summed_losses
from lsum_core.training.ranks import from_every_rank
from lsum_core.training.settings import ComputeSettings, StageSettings

MOMENTS = ("exp_avg", "exp_avg_sq")
BUCKET_ELEMENTS = 50_000_000  # DeepSpeed's default of 5e8 is more than all of bart-large.
KERNELS = 64  # oneDNN's cache: enough kernels for a layer's products over a micro-batch


@dataclass(frozen=True)
class Losses:
    loss: float  # what is minimised: abstractive + extractive_weight * extractive
    abstractive_loss: float
    extractive_loss: float


@dataclass(frozen=True)
class Batch:
    """One update's work: this rank's micro-batches, and the counts of all ranks' examples."""

    micro_batches: list[MicroBatch]
    units: Tensor  # target tokens and labelled sentences
    tokens: int
    flops: int


def deepspeed_config(zero_stage: int, offload: bool, clip: float, bf16: bool) -> dict[str, Any]:
    zero: dict[str, Any] = {
        "stage": zero_stage,
        "reduce_bucket_size": BUCKET_ELEMENTS,
        "allgather_bucket_size": BUCKET_ELEMENTS,
        "overlap_comm": False,
    }
    if offload:
        zero["offload_optimizer"] = {"device": "cpu"}
    return {
        # Micro-batches vary in size and number, so lsum does the counting and the scaling.
        "train_micro_batch_size_per_gpu": 1,
        "managed_gradient_accumulation": False,
        "gradient_clipping": clip,
        # A gradient is added up in fp32 and freed as soon as it is made, while it is in the cache.
        "bf16": {"enabled": bf16, "immediate_grad_update": True},
        # By default DeepSpeed adds the ranks' gradients in bf16, and rounds at every addition.
        "communication_data_type": "fp32",
        # ZeRO 0 can only accumulate in the weights' own type.
        "data_types": {"grad_accum_dtype": "fp32" if zero_stage else None},
        "zero_optimization": zero,
        "zero_force_ds_cpu_optimizer": False,
    }


class Trainer:
    def __init__(
        self,
        model: TrainableModel,
        stage: StageSettings,
        compute: ComputeSettings,
        device: torch.device,
        seed: int,
    ) -> None:
        keep_few_kernels(KERNELS)
        self.stage, self.device, self.seed = stage, device, seed
        self.rank, self.ranks = dist.get_rank(), dist.get_world_size()
        fast = all(from_every_rank(bf16_is_fast(device)))
        bf16 = fast if compute.precision == "auto" else compute.precision == "bf16"
        self.dtype = torch.bfloat16 if bf16 else torch.float32
        # On one rank ZeRO only adds copies, but in bf16 it is what accumulates in fp32.
        useful = self.ranks > 1 or bf16 or compute.offload_optimizer
        self.zero_stage = int(useful) if compute.zero_stage is None else compute.zero_stage

        self.architecture, self.flops, self.pads = model.architecture, model.flops, model.pads
        if compute.gradient_checkpointing:
            model.enable_recomputation()
        fitting = min(from_every_rank(self._token_budget(model, offload=compute.offload_optimizer)))
        self.budget = compute.micro_batch_tokens or fitting
        self.largest_pass = 0  # in tokens, for the message if memory runs out
        if not bf16:  # Frozen weights are loaded in the checkpoint's own type.
            model.place(model.device, torch.float32)
        self.parameters = model.trained()
        exact = {name: parameter.detach() for name, parameter in self.parameters.items()}
        # As in fairseq there is one parameter group, so biases and norms decay too.
        self.adam = torch.optim.AdamW(
            self.parameters.values(),
            betas=stage.optimizer.betas,
            eps=stage.optimizer.epsilon,
            weight_decay=stage.optimizer.weight_decay,
            fused=True,
        )
        # On a CPU, DeepSpeed compiles a shared-memory all-reduce that only its inference uses.
        # Doing without saves a C++ compiler, 40 s, and a build lock that a kill leaves behind.
        # No other extension is used, and finding out which could be built takes over a second.
        if device.type == "cpu":
            deepspeed.ops.__compatible_ops__ = {}
        self.deepspeed, *_ = deepspeed.initialize(
            model=model.train(),
            optimizer=self.adam,
            config=deepspeed_config(
                self.zero_stage, compute.offload_optimizer, stage.optimizer.clip, bf16
            ),
        )
        # These two optimizers all-reduce a flat copy of all gradients, even on a single rank.
        if self.zero_stage == 0 or isinstance(self.deepspeed.optimizer, BF16_Optimizer):
            self.deepspeed.enable_backward_allreduce = self.ranks > 1
        if bf16:  # DeepSpeed made its master copy from the rounded weights.
            self._scatter(exact)
        self._set_adam_step(0)  # In bf16, ZeRO 0 has already counted an empty update.

    @property
    def layout(self) -> str:
        precision = "bf16" if self.dtype == torch.bfloat16 else "fp32"
        worker = "GPU" if self.device.type == "cuda" else f"{torch.get_num_threads()}-thread CPU"
        return f"{self.ranks} x {worker}, ZeRO {self.zero_stage}, {precision}"

    def collate(self, examples: Sequence[Example]) -> Batch:
        """Return this rank's share of all the update's examples. Any thread may call this."""
        share = partition(examples, self.ranks, self.budget, self.flops, pads=self.pads)[self.rank]
        return Batch(
            [MicroBatch.of(micro_batch, self.architecture) for micro_batch in share],
            count_units(examples),
            sum(example.tokens for example in examples),
            sum(map(self.flops, examples)),
        )

    def update(self, batch: Batch, step: int, learning_rate: float) -> Losses:
        seeds = np.random.SeedSequence([self.seed, step, self.rank])
        torch.manual_seed(int(seeds.generate_state(1)[0]))  # A resume then repeats its dropout.
        units = batch.units.to(self.device)
        weights = torch.tensor([1.0, self.stage.label_weight], device=self.device)

        means = torch.zeros(2, device=self.device)
        for micro_batch in batch.micro_batches:
            self.largest_pass = max(self.largest_pass, micro_batch.tokens)
            sums = summed_losses(
                self.deepspeed, micro_batch, self.device, self.stage.label_smoothing
            )
            # DeepSpeed averages over the ranks, and the objective is their sum.
            self.deepspeed.backward((sums / units * weights).sum() * self.ranks)
            means += sums.detach() / units
        dist.all_reduce(means)
        losses = Losses((means * weights).sum().item(), *means.tolist())
        if not math.isfinite(losses.loss):
            raise Diverged(f"The loss is {losses.loss} at step {step}.")

        self.adam.param_groups[0]["lr"] = learning_rate
        self.deepspeed.step()
        if not self.deepspeed.was_step_applied():  # DeepSpeed would skip the step silently.
            raise Diverged(f"The gradient is not finite at step {step}.")
        return losses

    def weights(self) -> Weights:
        return {name: tensor.to("cpu", copy=True) for name, tensor in self._gather(None)}

    def moments(self) -> Weights:
        """Return Adam's moments on the first rank, and none on the others, which save no files."""
        return {
            f"{name}.{moment}": tensor.to("cpu", copy=True)
            for moment in MOMENTS
            for name, tensor in self._gather(moment)
            if self.rank == 0
        }

    def restore_optimizer(self, moments: Mapping[str, Tensor], step: int) -> None:
        """Restore Adam's state at `step`. The model must already have that step's weights."""
        self.update(self.collate([]), step, 0.0)  # Adam has no state before its first update.
        for moment in MOMENTS:
            self._scatter({name: moments[f"{name}.{moment}"] for name in self.parameters}, moment)
        self._set_adam_step(step)

    def close(self) -> None:
        self.deepspeed.destroy()

    def _token_budget(self, model: TrainableModel, *, offload: bool) -> int:
        """Return the tokens per micro-batch. It uses total memory, so a resume splits alike."""
        if self.device.type != "cuda":
            return CPU_MICRO_BATCH
        trained = sum(parameter.numel() for parameter in model.trained().values())
        frozen = sum(parameter.numel() for parameter in model.parameters()) - trained
        return tokens_that_fit(
            torch.cuda.get_device_properties(self.device).total_memory,
            state_bytes(trained, self.zero_stage, self.ranks, offload=offload)
            + 2 * frozen * self.dtype.itemsize,  # Validation has a copy of its own.
            model.activations() * self.dtype.itemsize,
        )

    def _set_adam_step(self, step: int) -> None:
        for state in self.adam.state.values():
            state["step"].fill_(step)

    def _unsharded(self, moment: str | None) -> dict[str, Tensor]:
        """Return Adam's own fp32 weights or moments. Under ZeRO 0, DeepSpeed has no accessor."""
        masters = zip(self.parameters, self.adam.param_groups[0]["params"], strict=True)
        return {name: self.adam.state[own][moment] if moment else own for name, own in masters}

    def _gather(self, moment: str | None) -> Iterator[tuple[str, Tensor]]:
        if self.zero_stage == 0:
            yield from ((name, own.detach()) for name, own in self._unsharded(moment).items())
            return
        for name, parameter in self.parameters.items():
            if moment:
                yield name, zero_utils.safe_get_full_optimizer_state(parameter, moment).detach()
            else:
                yield name, zero_utils.safe_get_full_fp32_param(parameter).detach()

    @torch.no_grad()
    def _scatter(self, tensors: Mapping[str, Tensor], moment: str | None = None) -> None:
        if self.zero_stage == 0:
            for name, own in self._unsharded(moment).items():
                own.copy_(tensors[name])
            return
        set_weight = zero_utils.safe_set_full_fp32_param
        set_moment = zero_utils.safe_set_full_optimizer_state
        if self.zero_stage == 3:
            # Its "full" setters fail on a tensor that the ranks do not divide evenly.
            set_weight = zero_utils.safe_set_local_fp32_param
            set_moment = zero_utils.safe_set_local_optimizer_state
        for name, parameter in self.parameters.items():
            value = tensors[name]
            if self.zero_stage == 3:
                padded = nn.functional.pad(value.flatten(), (0, -value.numel() % self.ranks))
                value = padded.view(self.ranks, -1)[self.rank]
            if moment:
                set_moment(parameter, value, moment)
            else:
                set_weight(parameter, value)
