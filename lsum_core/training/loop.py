"""One stage: load, then step, validate and save until it is done. Every rank runs this."""

import gc
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, replace

import numpy as np
import torch

from lsum_core.devices import is_out_of_memory, matmul_peak
from lsum_core.errors import UserError
from lsum_core.evaluation.scorer import Scorer
from lsum_core.models.trainable import Weights
from lsum_core.training.batches import rows_of_update
from lsum_core.training.curves import Curves
from lsum_core.training.dataset import open_dataset
from lsum_core.training.events import Event, StageFinished, StageStarted, Updated, Validated, Warned
from lsum_core.training.job import StageJob
from lsum_core.training.model import build_model, card_of
from lsum_core.training.ranks import from_every_rank, on_first_rank
from lsum_core.training.saver import Saver
from lsum_core.training.schedule import learning_rate, validation_steps
from lsum_core.training.settings import ComputeSettings
from lsum_core.training.state import TrainingState
from lsum_core.training.store import MOMENTS_FILE, WEIGHTS_FILE, load_tensors
from lsum_core.training.trainer import Batch, Trainer
from lsum_core.training.validation import ValidationSet, validate

# A watcher is called on the first rank, and returns True to ask the stage to save and stop.
Watcher = Callable[[Event], bool]


def train_stage(
    job: StageJob, compute: ComputeSettings, device: torch.device, watcher: Watcher
) -> bool:
    """Train from the last whole checkpoint. Return False if the watcher stopped it early."""
    if on_first_rank(job.store.finished):
        return True
    finished = _train(job, compute, device, watcher)
    _free_trainer()
    return finished


def _train(job: StageJob, compute: ComputeSettings, device: torch.device, watcher: Watcher) -> bool:
    with ExitStack() as resources:
        stage = None
        try:
            stage = _Stage(job, compute, device, watcher, resources)
            return stage.train()
        except Exception as error:
            if is_out_of_memory(error):
                raise out_of_memory(job, stage.trainer if stage else None) from error
            raise


def _free_trainer() -> None:
    """Free a closed trainer's weights and moments before the next stage loads its own.

    DeepSpeed's objects form reference cycles, and it collects garbage on the first rank only. In
    bf16 the weights outlive the first collection, which frees the autograd nodes that hold them.
    """
    gc.collect()
    gc.collect()
    torch.cuda.empty_cache()


def out_of_memory(job: StageJob, trainer: Trainer | None) -> UserError:
    shard = "shard the model over more workers with compute.zero_stage=3"
    remedy = f"set compute.gradient_checkpointing=true, or {shard}"
    if not job.kind.supports_zero_3:
        shard = remedy = "use a device with more memory"
    if trainer is None:
        return UserError(f"Stage {job.name} ran out of memory while loading the model: {shard}.")
    return UserError(
        f"Stage {job.name} ran out of memory, with up to {trainer.largest_pass or trainer.budget} "
        "tokens in a pass. Set compute.micro_batch_tokens lower. If one example is too much, "
        f"{remedy}. The run can then resume."
    )


class _Stage:
    def __init__(
        self,
        job: StageJob,
        compute: ComputeSettings,
        device: torch.device,
        watcher: Watcher,
        resources: ExitStack,
    ) -> None:
        self.job, self.compute, self.device, self.watcher = job, compute, device, watcher
        self.stop_asked = False
        self.training_data = resources.enter_context(open_dataset(job.training_cache))
        self.steps, self.validation_set = job.total_steps(), ValidationSet.of(job)
        self.card = card_of(job, self.training_data)

        state, damaged = on_first_rank(job.store.latest)
        for checkpoint in damaged:
            self.emit(Warned(job.name, f"{checkpoint} is not whole, and is passed over."))
        self.state = state or TrainingState(may_pool=True)
        if not self.state.may_pool:  # A stage must go on with the loss that it began with.
            settings = job.settings.model_copy(update={"extractive_pooling": "marker"})
            self.job = replace(job, settings=settings)
        # The scorer comes first, since the trainer fills whatever memory a GPU has left.
        self.scorer = Scorer.load(job.scoring, "cpu" if device.type == "cpu" else "gpu")
        self.trainer = self.load()
        resources.callback(self.trainer.close)
        self.curves = Curves(job.store.folder, self.state.step) if self.trainer.rank == 0 else None
        if self.curves:
            resources.callback(self.curves.close)
        self.saver = Saver(job.store, compute.checkpoint_minutes)
        resources.callback(self.saver.close)
        self.peak = sum(from_every_rank(matmul_peak(device, self.trainer.dtype)))
        self.collator = resources.enter_context(ThreadPoolExecutor(1, "collator"))
        self.upcoming = self.collator.submit(self.batch, self.state.step + 1)

    def train(self) -> bool:
        job, state = self.job, self.state
        self.emit(StageStarted(job.name, state.step, self.steps, self.trainer.layout))
        if state.step == 0:
            self.validate(self.trainer.weights() if job.previous else None)
        validating = validation_steps(job.settings.validation.times, self.steps)

        while state.step < self.steps and not state.out_of_patience(job.settings.validation):
            if self.stop_asked:
                self.saver.wait()
                if state.step and not on_first_rank(job.store.checkpoint(state.step).manifest):
                    self.save(self.trainer.weights())
                    self.saver.wait()
                return False
            self.update()
            if self.saver.is_due() or state.step in validating:
                self.saver.wait()
                weights = self.trainer.weights()
                if state.step in validating:
                    self.validate(weights)
                self.save(weights)
                del weights

        self.saver.wait()
        on_first_rank(lambda: job.store.finish(state))
        self.emit(StageFinished(job.name, self.steps, state))
        goal, chosen = job.settings.validation.goal, f"step {state.best.step}"
        if warning := goal.warning(state.best.measures, "checkpoint", chosen):
            self.emit(Warned(job.name, warning))
        return True

    def load(self) -> Trainer:
        job, step = self.job, self.state.step
        origin = job.store.checkpoint(step) if step else job.previous and job.previous.output
        model = build_model(job, load_tensors(origin, WEIGHTS_FILE) if origin else None)
        trainer = Trainer(model, job.settings, self.compute, self.device, job.seed)
        if step:
            trainer.restore_optimizer(load_tensors(job.store.checkpoint(step), MOMENTS_FILE), step)
        return trainer

    def batch(self, step: int) -> Batch:
        job, data = self.job, self.training_data
        epoch, rows = rows_of_update(step, len(data), job.settings.batch_size, job.seed)
        noises = (np.random.default_rng([job.seed, epoch, row + 1]) for row in rows)
        examples = map(job.objective.example, map(data.__getitem__, rows), noises)
        return self.trainer.collate(list(examples))

    def update(self) -> None:
        job, step, began = self.job, self.state.step + 1, time.perf_counter()
        batch, self.upcoming = self.upcoming.result(), self.collator.submit(self.batch, step + 1)
        rate = learning_rate(job.settings.optimizer, step, self.steps)
        losses = self.trainer.update(batch, step, rate)
        self.state.step = step

        seconds = time.perf_counter() - began
        speed, flops = batch.tokens / seconds, batch.flops / seconds
        if flops > self.peak:  # The peak was measured while the machine was busy.
            self.peak = max(
                flops, self.trainer.ranks * matmul_peak(self.device, self.trainer.dtype)
            )
        utilisation = flops / self.peak
        pace = {"tokens": batch.tokens, "tokens_per_second": speed, "mfu": utilisation}
        if self.device.type == "cuda":
            pace["gpu_gib"] = torch.cuda.max_memory_allocated(self.device) / 2**30
        self.plot("train", asdict(losses) | {"learning_rate": rate} | pace)
        self.emit(Updated(job.name, step, self.steps, losses.loss, speed, utilisation))

    def validate(self, weights: Weights | None) -> None:
        model = build_model(self.job, weights).place(self.device, self.trainer.dtype).eval()
        validation = validate(
            model,
            self.job,
            self.validation_set,
            self.card,
            self.state.step,
            self.compute,
            self.trainer.budget,
            self.scorer,
        )
        self.state.record(validation, self.job.settings.validation)
        self.plot("validation", validation.measures)
        self.emit(Validated(self.job.name, validation))

    def save(self, weights: Weights) -> None:
        on_first_rank(lambda: self.curves.sync() if self.curves else None)
        self.saver.start(self.state, weights, self.trainer.moments())

    def plot(self, split: str, values: dict[str, float]) -> None:
        def add() -> None:
            assert self.curves is not None
            self.curves.add(split, self.state.step, values)

        on_first_rank(add)

    def emit(self, event: Event) -> None:
        self.stop_asked |= on_first_rank(lambda: self.watcher(event))
