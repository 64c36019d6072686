"""BART, with lsum's own training pass and decoding engine."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from lsum_core.errors import UserError
from lsum_core.models.card import Card
from lsum_core.models.folder import ModelFolder, open_model
from lsum_core.models.settings import EngineSettings
from lsum_core.objectives.settings import ObjectiveSettings
from lsum_core.summarizers.kinds.base import BEAM_SEARCH_KEYS, ModelKind
from lsum_core.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from lsum_core.summarizers.method import Method


class Bart(ModelKind):
    name = model_type = "bart"
    purpose = "A BART model that rewrites biomedical research in plain language"
    example = "facebook/bart-base"
    objectives = ("summarize", "denoise")
    keys = frozenset(
        {"model", "dropout", "attention_dropout", "activation_dropout", "label_smoothing"}
        | {"extractive_weight", "extractive_pooling", "controls", "method"}
        | {"compute.gradient_checkpointing"}
        | {"decoding.repetition_cost", "decoding.unique_sentences"}
        | {"decoding.length", "decoding.style", *BEAM_SEARCH_KEYS}
    )
    library = "transformers"
    has_guard = supports_zero_3 = True

    def build(self, uri: str, tokenizer: Tokenizer, stage: ObjectiveSettings, section: None) -> Any:
        from lsum_core.models.bart.model import load_for_training

        return load_for_training(
            open_model(uri).path,
            len(tokenizer),
            extractive=stage.extractive_weight > 0,
            controls=stage.controls,
            pools=stage.extractive_pooling == "mean",
            **stage.model_dump(include={"dropout", "attention_dropout", "activation_dropout"}),
        )

    def save(self, model: Any, tokenizer: Tokenizer, uri: str, card: Card, folder: Path) -> None:
        from transformers import AutoTokenizer

        from lsum_core.models.pretrained import generation_config

        model.bart.generation_config = generation_config(model.bart, card.decoding)
        path, most = open_model(uri).path, card.input.max_tokens
        AutoTokenizer.from_pretrained(path, model_max_length=most).save_pretrained(folder)
        model.save(folder)

    def load(self, folder: ModelFolder) -> Any:
        from lsum_core.models.bart.checkpoint import CONTROLS, CONTROLS_FILE, Checkpoint

        checkpoint = Checkpoint.of_folder(folder)
        if folder.card.controls and CONTROLS not in checkpoint.readers:
            raise UserError(f"{folder.name} lacks {CONTROLS_FILE}. Copy the whole folder again.")
        return checkpoint

    def method(
        self, model: Any, tokenizer: Tokenizer, card: Card, settings: EngineSettings, device: Any
    ) -> "Method":
        from lsum_core.decoding.engine import Engine
        from lsum_core.models.bart.checkpoint import Checkpoint
        from lsum_core.summarizers.generators.local import LocalGenerator
        from lsum_core.summarizers.methods import method_with

        if not isinstance(model, Checkpoint):
            model = Checkpoint.of_model(model.bart, model.controls, model.head)
        return method_with(LocalGenerator(Engine.load(model, settings, device), tokenizer), card)

    def fitted_to_gpu(
        self, settings: EngineSettings, folder: ModelFolder, memory: float, *, has_bf16: bool
    ) -> dict[str, float]:
        from lsum_core.decoding.memory import fitted_to_gpu

        return fitted_to_gpu(settings, folder, memory, has_bf16=has_bf16)
