"""How a stage of BART differs from one of a baseline: building, decoding and saving."""

from pathlib import Path

import numpy as np
import torch
from transformers import AutoTokenizer

from lsum_core.decoding.engine import Engine
from lsum_core.models.bart.checkpoint import Checkpoint
from lsum_core.models.bart.model import MultiLabelBart, generation_config, load_for_training
from lsum_core.models.baselines.extractor import Extractor, load_extractor
from lsum_core.models.baselines.pointer import PointerGenerator
from lsum_core.models.baselines.settings import ExtractorSettings, PointerSettings
from lsum_core.models.folder import open_model
from lsum_core.models.settings import (
    EASIEST_GRADE,
    HARDEST_GRADE,
    DecodingSettings,
    EngineSettings,
    LengthRule,
    StyleSettings,
)
from lsum_core.models.trainable import TrainableModel, Weights
from lsum_core.objectives.bart import Denoise, Summarize
from lsum_core.objectives.baselines import Extract, Point
from lsum_core.objectives.passages import typical_style
from lsum_core.summarizers.baselines import ExtractiveSummarizer, PointerSummarizer
from lsum_core.summarizers.load import Writer
from lsum_core.summarizers.whole import Summarizer
from lsum_core.training.dataset import Dataset
from lsum_core.training.job import StageJob

SAMPLED_TARGETS = 10_000


def build_model(job: StageJob, weights: Weights | None) -> TrainableModel:
    """The recipe's starting model, with `weights` in place of its own."""
    with torch.random.fork_rng(devices=[]):
        torch.random.default_generator.manual_seed(job.seed)  # every rank must draw the same
        model = _start(job)
    if weights is not None:
        model.load_weights(weights)
    return model


def _start(job: StageJob) -> TrainableModel:
    stage = job.settings
    match job.objective, job.shape:
        case Point(words), PointerSettings() as shape:
            return PointerGenerator(shape, len(words), stage.coverage_weight)
        case Extract(pieces), ExtractorSettings() as shape:
            path = open_model(job.model, "bert").path
            return load_extractor(path, shape, pieces, stage.dropout, stage.attention_dropout)
        case Summarize(tokenizer) | Denoise(tokenizer), None:
            return load_for_training(
                open_model(job.model).path,
                len(tokenizer),
                extractive=stage.extractive_weight > 0,
                controls=stage.controls,
                dropout=stage.dropout,
                attention_dropout=stage.attention_dropout,
                activation_dropout=stage.activation_dropout,
            )
    raise AssertionError("The objective is another kind's.")


def decoding_of(job: StageJob, data: Dataset) -> DecodingSettings:
    """What the recipe leaves unset follows the training targets."""
    decoding = job.decoding
    if job.settings.controls:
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
        decoding = decoding.model_copy(update=unset | {"style": StyleSettings(**style)})
    return decoding.for_targets(data.target_lengths())


def writer_of(
    model: TrainableModel,
    job: StageJob,
    decoding: DecodingSettings,
    settings: EngineSettings,
    device: torch.device,
) -> Writer:
    match job.objective, model:
        case Point(words, window), PointerGenerator() as pointer:
            return PointerSummarizer(pointer.to(device).eval(), words, window, decoding)
        case Extract(pieces, window), Extractor() as extractor:
            return ExtractiveSummarizer(extractor.to(device).eval(), pieces, window, decoding)
        case Summarize(tokenizer, window), MultiLabelBart() as bart:
            engine = Engine.load(Checkpoint.of_model(bart.bart, bart.controls), settings, device)
            return Summarizer(engine, tokenizer, window, decoding)
    raise AssertionError("This objective writes no summaries.")


def save_model(
    model: TrainableModel, job: StageJob, decoding: DecodingSettings, folder: Path
) -> None:
    """The weights, the configuration and the tokenizer."""
    match job.objective, model:
        case (Point(tokenizer), PointerGenerator()) | (Extract(tokenizer), Extractor()):
            tokenizer.save(folder)
        case objective, MultiLabelBart() as bart:
            bart.bart.generation_config = generation_config(bart.bart, decoding)
            start, most = open_model(job.model).path, objective.input.max_tokens
            AutoTokenizer.from_pretrained(start, model_max_length=most).save_pretrained(folder)
    model.save(folder)
