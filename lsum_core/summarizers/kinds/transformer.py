"""Any encoder-decoder or decoder-only model of transformers, which is given a prompt."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from lsum_core.errors import UserError
from lsum_core.extras import require_library
from lsum_core.models import hub
from lsum_core.models.card import Card
from lsum_core.models.families import DECODER_ONLY, ENCODER_DECODER, positions_of
from lsum_core.models.folder import ModelFolder, open_model
from lsum_core.models.prompts import short_prompt
from lsum_core.models.settings import DecodingSettings, EngineSettings
from lsum_core.models.transformer.settings import LoraSettings
from lsum_core.objectives.objective import Objective
from lsum_core.objectives.settings import ObjectiveSettings
from lsum_core.summarizers.kinds.base import BEAM_SEARCH_KEYS, ModelKind, Start
from lsum_core.text.prompted import ChatTokenizer, EncoderDecoderTokenizer
from lsum_core.text.window import SMALLEST_WINDOW, InputSettings

if TYPE_CHECKING:
    from lsum_core.summarizers.method import Method

LARGE = 6.5e9  # A model with this many weights is verified as one behind an endpoint is.
PROMPT = "Give it this prompt{turn}, with the text at `{{text}}`:\n\n````\n{prompt}\n````"


class _Transformer(ModelKind):
    section = "lora"
    objectives = ("summarize", "denoise")
    keys = frozenset(
        {"model", "lora", "prompt", "method", "controls", "label_smoothing"}
        | {"dropout", "attention_dropout", "activation_dropout", "compute.gradient_checkpointing"}
        | {"decoding.repetition_cost", "decoding.unique_sentences"}
        | {"decoding.length", *BEAM_SEARCH_KEYS}
    )
    library, special_tokens = "transformers", 1
    has_guard = supports_zero_3 = True
    turn = ""  # The model card says with this where the prompt goes.

    def tokenizer(self, start: Start) -> Any:
        assert isinstance(start, ModelFolder)
        return start.load_tokenizer(self.tokenizer_class)

    def require_trainable(self, section: LoraSettings | None) -> None:
        if section:
            require_library("peft", "lora")

    def require_supported(self, decoding: DecodingSettings, settings: EngineSettings) -> None:
        if settings.precision == "int8":
            raise UserError("int8 is for BART. For this model choose fp32, bf16 or auto.")

    def objective(
        self,
        tokenizer: Any,
        stage: ObjectiveSettings,
        window: InputSettings,
        positions: int,
        entailment: str | None = None,
    ) -> Objective:
        if stage.objective == "summarize":
            prompt = stage.prompt or short_prompt(stage.method, controls=stage.controls)
            window = window.model_copy(update={"prompt": prompt})
            window.require_room(tokenizer)
        else:  # The text is the target too.
            window = window.model_copy(update={"max_tokens": min(window.max_tokens, positions)})
        return super().objective(tokenizer, stage, window, positions, entailment)

    def build(
        self, uri: str, tokenizer: Any, stage: ObjectiveSettings, section: LoraSettings | None
    ) -> Any:
        from lsum_core.models.transformer.model import Transformer, load_transformer

        dropouts = stage.model_dump(include={"dropout", "attention_dropout", "activation_dropout"})
        # Frozen weights need no more precision than they were stored with.
        model = load_transformer(open_model(uri), "auto" if section else "float32", dropouts)
        return Transformer(model, tokenizer, section)

    def save(self, model: Any, tokenizer: Any, uri: str, card: Card, folder: Path) -> None:
        from lsum_core.models.pretrained import generation_config

        merged, tokens = model.merged(), model.architecture
        merged.generation_config = generation_config(merged, card.decoding, tokens, tokenizer.stops)
        super().save(model, tokenizer, uri, card, folder)

    def load(self, folder: ModelFolder) -> Any:
        from lsum_core.models.transformer.model import Transformer, load_transformer

        return Transformer(load_transformer(folder, "auto"), self.tokenizer(folder), None)

    def method(
        self, model: Any, tokenizer: Any, card: Card, settings: EngineSettings, device: Any
    ) -> "Method":
        import torch

        from lsum_core.decoding.transformer_engine import TransformerEngine
        from lsum_core.devices import bf16_is_fast
        from lsum_core.summarizers.generators.local import LocalGenerator
        from lsum_core.summarizers.methods import method_with

        is_fast = settings.precision == "auto" and bf16_is_fast(device)
        dtype = torch.bfloat16 if is_fast or settings.precision == "bf16" else torch.float32
        plain = model.for_decoding(device, dtype)
        engine = TransformerEngine(plain, model.architecture, tokenizer.stops, settings)
        written = positions_of(plain.config.to_dict()).written
        is_large = plain.num_parameters() >= LARGE
        return method_with(LocalGenerator(engine, tokenizer, written, is_large=is_large), card)

    def fitted_to_gpu(
        self, settings: EngineSettings, folder: ModelFolder, memory: float, *, has_bf16: bool
    ) -> dict[str, float]:
        from lsum_core.decoding.memory import CACHE_SHARE, GIB

        stored = sum(file.stat().st_size for file in hub.weight_files(folder.path))
        in_fp32 = (folder.config.get("dtype") or folder.config.get("torch_dtype")) == "float32"
        in_bf16 = settings.precision == "bf16" or (settings.precision == "auto" and has_bf16)
        if (weights := stored / (2 if in_fp32 else 1) * (1 if in_bf16 else 2)) > memory:
            raise UserError(
                f"{folder.name} needs {weights / GIB:.0f} GiB for its weights, and a replica has "
                f"{memory / GIB:.0f}. Raise --gpus, or serve it elsewhere and use --endpoint."
            )
        cache_gib = settings.cache_gib or CACHE_SHARE * (memory - weights) / GIB
        return {"cache_gib": cache_gib, "max_batch": settings.batch_on(gpu=False)}

    def usage(self, card: Card) -> str:
        own = super().usage(card.model_copy(update={"controls": False}))
        prompt = card.input.prompt and PROMPT.format(turn=self.turn, prompt=card.input.prompt)
        return "\n\n".join(filter(None, (own, prompt)))


class EncoderDecoder(_Transformer):
    name = model_type = ENCODER_DECODER
    purpose = "An encoder-decoder that rewrites biomedical research in plain language"
    example, tokenizer_class = "google/flan-t5-small", EncoderDecoderTokenizer


class DecoderOnly(_Transformer):
    name = model_type = DECODER_ONLY
    purpose = "A language model that rewrites biomedical research in plain language"
    example, tokenizer_class = "HuggingFaceTB/SmolLM2-135M-Instruct", ChatTokenizer
    pipeline, turn = "text-generation", " as the user's turn of its chat template"

    def objective(
        self,
        tokenizer: Any,
        stage: ObjectiveSettings,
        window: InputSettings,
        positions: int,
        entailment: str | None = None,
    ) -> Objective:
        from lsum_core.objectives.seq2seq import Pretrain

        if stage.objective == "denoise":
            most = min(window.max_tokens, stage.max_target_tokens)  # Each token has its logits.
            own = {"max_tokens": max(most, SMALLEST_WINDOW), "prompt": short_prompt("whole")}
            return Pretrain(tokenizer, window.model_copy(update=own))
        return super().objective(tokenizer, stage, window, positions, entailment)
