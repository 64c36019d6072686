"""Validation on a plain copy of the model.

Under ZeRO 3 each forward pass is collective, and ranks that decoded unequal lengths would hang.
With its own copy each rank takes whatever rows fall to it, so none is dropped or repeated.
"""

import math
from dataclasses import dataclass
from itertools import zip_longest
from statistics import fmean
from typing import Self

import numpy as np
import torch
import torch.distributed as dist

from lsum_core.errors import Diverged
from lsum_core.evaluation.scorer import Scorer
from lsum_core.models.card import Card
from lsum_core.models.example import Example
from lsum_core.models.settings import EngineSettings
from lsum_core.models.trainable import TrainableModel
from lsum_core.training.batches import partition
from lsum_core.training.job import StageJob
from lsum_core.training.losses import MicroBatch, count_units, summed_losses
from lsum_core.training.model import summarizer_of
from lsum_core.training.planning import auc, scores_by_rules
from lsum_core.training.ranks import from_every_rank
from lsum_core.training.settings import ComputeSettings
from lsum_core.training.state import Validation


@dataclass(frozen=True)
class ValidationSet:
    examples: list[Example]  # They have the same noise at every step and seed, so losses compare.
    rules_auc: float | None  # of the sentences' labels, in a stage that trains a planner

    @classmethod
    def of(cls, job: StageJob) -> Self:
        objective, examples, aucs = job.objective, list[Example](), list[float | None]()
        for row, document in enumerate(job.validation_documents):
            for record in objective.records(document):
                examples.append(example := objective.example(record, np.random.default_rng(row)))
                if example.labels and job.settings.extractive_weight:
                    scores = scores_by_rules(document.text, objective.tokenizer, objective.input)
                    aucs.append(auc(scores, example.labels))
        return cls(examples, _mean(aucs))


@torch.no_grad()
def validate(
    model: TrainableModel,
    job: StageJob,
    held_out: ValidationSet,
    card: Card,
    step: int,
    compute: ComputeSettings,
    budget: int,
    scorer: Scorer,
) -> Validation:
    mine = slice(dist.get_rank(), None, dist.get_world_size())
    examples, sums, aucs = held_out.examples, torch.zeros(2), list[float | None]()
    [share] = partition(examples[mine], 1, budget, lambda each: each.tokens, pads=model.pads)
    for micro_batch in share:
        batch = MicroBatch.of(micro_batch, model.architecture)
        logits: list[torch.Tensor] = []
        sums += summed_losses(model, batch, model.device, on_logits=logits.append).cpu()
        if logits and job.settings.extractive_weight:
            labels = [example.labels for example in micro_batch]
            scores = (each.tolist() for each in logits[0].split(list(map(len, labels))))
            aucs += map(auc, scores, labels)
    loss, extractive_loss = (sum(from_every_rank(sums)) / count_units(examples)).tolist()
    if not math.isfinite(loss + extractive_loss):
        raise Diverged(f"The validation loss is {loss + extractive_loss} at step {step}.")

    means, by_row, goal = {}, None, job.settings.validation.goal
    if goal.needs_summaries and step > 0:
        decoded = job.validation_documents[: job.settings.validation.decoded][mine]
        settings = EngineSettings(precision=compute.precision)
        summarizer = summarizer_of(model, job, card, settings, model.device, scorer.checker)
        # Repair would replace much of a whole draft, and so hide how the checkpoints differ.
        summaries = list(summarizer.summarize_all(decoded, repair=card.method == "sentences"))
        measured = [
            scorer.of(document)(summary.text)
            for summary, document in zip(summaries, decoded, strict=True)
        ]
        in_turn = zip_longest(*from_every_rank(measured))  # This restores the rows' order.
        rows = [row for turn in in_turn for row in turn if row]
        by_row = None if goal.objective == "loss" else [row.get(goal.objective) for row in rows]
        for key in ("rouge1", "degenerate", *goal.measures):
            if values := [row[key] for row in rows if key in row]:
                means[key] = fmean(values)
    return Validation(
        step=step,
        loss=extractive_loss if job.settings.objective == "extract" else loss,
        extractive_loss=extractive_loss if job.settings.extractive_weight else None,
        planner_auc=_mean([each for ranks in from_every_rank(aucs) for each in ranks]),
        rules_auc=held_out.rules_auc,
        by_row=by_row,
        **means,
    )


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
