"""A stage's model: building it, and the settings and the summarizer that it gets once trained."""

import numpy as np
import torch

from lsum_core.checks.checker import Checker
from lsum_core.models.card import Card
from lsum_core.models.settings import (
    EASIEST_GRADE,
    HARDEST_GRADE,
    DecodingSettings,
    EngineSettings,
    LengthRule,
    StyleSettings,
)
from lsum_core.models.trainable import TrainableModel, Weights
from lsum_core.objectives.passages import typical_style
from lsum_core.summarizers.summarizer import Summarizer
from lsum_core.training.dataset import Dataset
from lsum_core.training.job import StageJob

SAMPLED_TARGETS = 10_000  # The usual style and length are measured on at most this many.


def build_model(job: StageJob, weights: Weights | None) -> TrainableModel:
    """Return the recipe's starting model, with `weights` in place of its own."""
    with torch.random.fork_rng(devices=[]):
        torch.random.default_generator.manual_seed(job.seed)  # Every rank must draw the same.
        model = job.kind.build(job.model, job.objective.tokenizer, job.settings, job.kind_settings)
    if weights is not None:
        model.load_weights(weights)
    return model


def card_of(job: StageJob, data: Dataset) -> Card:
    """Return the model's card. Decoding settings that the recipe leaves unset follow the data."""
    decoding = _with_typical_controls(job.decoding, data) if job.settings.controls else job.decoding
    special = job.objective.tokenizer.special_tokens
    if job.settings.method == "sentences":  # Each sentence gets a limit from its own length.
        decoding = decoding.with_lengths(0, job.objective.input.max_tokens - special)
    decoding = decoding.for_targets(data.target_lengths(special))
    if job.most_written:
        decoding = decoding.within(job.most_written - special)
    return Card(
        kind=job.kind.name,
        name=job.name,
        method=job.settings.method,
        controls=job.settings.controls,
        input=job.objective.input,
        special_tokens=special,
        decoding=decoding,
    )


def _with_typical_controls(decoding: DecodingSettings, data: Dataset) -> DecodingSettings:
    rows = [data[row] for row in range(0, len(data), -(-len(data) // SAMPLED_TARGETS))]
    usual = typical_style([row["passages"] for row in rows])
    style = {key: round(getattr(usual, key), 2) for key in StyleSettings.model_fields}
    style |= decoding.style.chosen() if decoding.style else {}
    typical = {
        "grade": round(min(max(usual.grade, EASIEST_GRADE), HARDEST_GRADE), 1),
        "length": LengthRule.fitted(*np.array([row["words"] for row in rows]).T),
        "min_tokens": 0,
    }
    unset = {key: value for key, value in typical.items() if getattr(decoding, key) is None}
    return decoding.model_copy(update=unset | {"style": StyleSettings(**style)})


def summarizer_of(
    model: TrainableModel,
    job: StageJob,
    card: Card,
    settings: EngineSettings,
    device: torch.device,
    checker: Checker,
) -> Summarizer:
    """Return what `load_summarizer` would, for a model that is in memory and in no folder."""
    method = job.kind.method(model, job.objective.tokenizer, card, settings, device)
    return Summarizer(card, method, checker, flags=False)
