"""A transformers model for training, in full or by LoRA."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

from lsum_core.errors import UserError
from lsum_core.models.example import Example
from lsum_core.models.families import positions_of
from lsum_core.models.folder import ModelFolder
from lsum_core.models.packed import Packed
from lsum_core.models.pretrained import load_pretrained
from lsum_core.models.settings import TokenSpace
from lsum_core.models.trainable import TrainableModel
from lsum_core.models.transformer.inputs import encoder_inputs, padded
from lsum_core.models.transformer.settings import LoraSettings
from lsum_core.text.tokenizer import Tokenizer

LARGEST_IN_FP32 = 2e9  # A model with more weights than this is exported in bf16.
# Each of a stage's dropouts goes by one of these names, if the architecture has it at all.
DROPOUTS = {
    "dropout": ("dropout", "dropout_rate", "hidden_dropout", "resid_pdrop", "embd_pdrop"),
    "attention_dropout": ("attention_dropout", "attn_pdrop"),
    "activation_dropout": ("activation_dropout",),
    # Ranks that skipped different layers would hang under ZeRO 3, so this one is always 0.
    "layerdrop": ("encoder_layerdrop", "decoder_layerdrop", "layerdrop"),
}


class Transformer(TrainableModel):
    pads = True

    def __init__(self, model: Any, tokenizer: Tokenizer, lora: LoraSettings | None) -> None:
        super().__init__()
        self.architecture = token_space(model, tokenizer)
        self.has_lora = lora is not None
        self.model = _with_lora(model, lora) if lora else model
        self._config, self._recomputes = model.config.get_text_config(decoder=True), False
        # ZeRO 3 empties the parameters, so they are counted now.
        self._output = model.get_output_embeddings().weight.numel()
        self._layers = model.num_parameters(exclude_embeddings=True)

    @property
    def plain(self) -> Any:
        """transformers' own model, with any adapters in its layers."""
        return self.model.get_base_model() if self.has_lora else self.model

    def forward(
        self, source: Packed, summary: Packed, targets: Tensor, label_smoothing: float
    ) -> tuple[Tensor, None]:
        model = self.plain
        sources, summaries = (each.tokens.split(each.lengths) for each in (source, summary))
        if model.config.is_encoder_decoder:
            # No token attends to a later one, so padding on the right needs no mask.
            written = padded(summaries)
            inputs = encoder_inputs(model, sources) | {"decoder_input_ids": written["input_ids"]}
            is_target = written["attention_mask"].bool()
        else:  # The prompt's last token stands in for the start token.
            pairs = zip(sources, summaries, strict=True)
            inputs = padded([torch.cat([prompt, reply[1:]]) for prompt, reply in pairs])
            places = (is_target := inputs.pop("attention_mask").bool()).cumsum(1)
            is_target &= places >= source.bounds.diff()[:, None]
        with _only_rows(model.get_output_embeddings(), is_target):
            logits = model(**inputs, use_cache=False).logits[0].float()
        options: dict[str, Any] = {"label_smoothing": label_smoothing, "reduction": "sum"}
        return functional.cross_entropy(logits, targets, **options), None

    def flops(self, example: Example) -> int:
        """Estimate them from the weights, without attention. Frozen weights get no gradient."""
        sides = 2 if self.plain.config.is_encoder_decoder else 1
        products = self._layers * example.tokens // sides + self._output * len(example.target)
        return (4 if self.has_lora else 6) * products

    def activations(self) -> int:
        width, layers = self._config.hidden_size, self._config.num_hidden_layers
        layer, logits = 32 * width, 4 * self.architecture.vocab_size
        return logits + (layer + width * layers if self._recomputes else layer * layers)

    def enable_recomputation(self) -> None:
        if not self.plain.supports_gradient_checkpointing:
            raise UserError("This architecture cannot recompute: set gradient_checkpointing=false.")
        # The other mode compares the weights' shapes, which ZeRO 3 has changed by then.
        self.plain.gradient_checkpointing_enable({"use_reentrant": True})
        self.plain.enable_input_require_grads()
        self._recomputes = True

    def for_decoding(self, device: torch.device, dtype: torch.dtype) -> Any:
        """Return transformers' own model. Adapters are merged first, as they are in the export."""
        if self.has_lora:
            self.merged()
        return self.place(device, dtype).eval().model

    def merged(self) -> Any:
        """Return transformers' own model, and from now on hold that in place of the adapters."""
        dtype = torch.float32 if self._layers <= LARGEST_IN_FP32 else torch.bfloat16
        if self.has_lora:
            if dtype == torch.float32:  # In bf16, much of a small change would be rounded away.
                self.place(self.device, dtype)
            self.model, self.has_lora = self.model.merge_and_unload(), False
        return self.place(self.device, dtype).model

    def save(self, folder: Path) -> None:
        self.merged().save_pretrained(folder)


@contextmanager
def _only_rows(layer: torch.nn.Module, wanted: Tensor) -> Iterator[None]:
    """Give a layer only the wanted rows. Logits of prompts and padding would fill the memory."""
    with layer.register_forward_pre_hook(lambda _, inputs: inputs[0][wanted][None]):
        yield


def token_space(model: Any, tokenizer: Tokenizer) -> TokenSpace:
    start = getattr(model.config, "decoder_start_token_id", None)
    return TokenSpace(
        vocab_size=model.config.get_text_config(decoder=True).vocab_size,
        max_position_embeddings=max(positions_of(model.config.to_dict())),
        bos_token_id=tokenizer.bos,
        eos_token_id=tokenizer.eos,
        decoder_start_token_id=tokenizer.eos if start is None else start,
    )


def load_transformer(
    folder: ModelFolder, dtype: torch.dtype | str, dropouts: Mapping[str, float] | None = None
) -> Any:
    config = AutoConfig.from_pretrained(folder.path)
    own = config.get_text_config()
    for key, names in DROPOUTS.items() if dropouts is not None else ():
        for name in filter(lambda name: hasattr(own, name), names):
            setattr(own, name, (dropouts or {}).get(key, 0.0))
    auto = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
    return load_pretrained(auto, folder.path, dtype=dtype, config=config)


def _with_lora(model: Any, lora: LoraSettings) -> Any:
    from peft import LoraConfig, get_peft_model

    config = LoraConfig(
        r=lora.rank,
        lora_alpha=lora.alpha or 2 * lora.rank,
        lora_dropout=lora.dropout,
        target_modules=list(lora.modules) or "all-linear",
    )
    try:
        return get_peft_model(model, config)
    except ValueError as error:
        raise UserError(f"lora.modules does not fit this model. {error}") from error
