"""An entailment model, which reads a sentence beside its evidence."""

import threading
from collections.abc import Callable
from ctypes import CDLL
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Self

import torch
from tokenizers import Tokenizer
from torch import Tensor

from lsum_core.checks.settings import entailment_classes, find_entailment
from lsum_core.checks.support.judge import Entailed
from lsum_core.devices import bf16_is_fast
from lsum_core.errors import with_remedy
from lsum_core.kernels.library import library
from lsum_core.models.deberta import MOST_TOKENS, Architecture, Deberta
from lsum_core.models.folder import ModelFolder
from lsum_core.models.gpu_kernels import disable_cudnn_attention
from lsum_core.models.weights import StoredWeights, in_folder

# In PyTorch each length makes kernels of its own, which take time and memory, so it is rounded up.
LENGTH_STEP = 16
MOST_REMEMBERED = 4096  # pairs
CONTRADICTED_SHARE = 0.1  # of what a model with two classes finds not entailed

Classifier = Callable[[str, str], Tensor]  # a premise and a hypothesis, to each class's logit


@dataclass(frozen=True)
class Entailment:
    classify: Classifier
    entails: int  # the index of a class
    contradicts: int | None  # A model with two classes has none for contradiction.
    lock: threading.Lock = field(default_factory=threading.Lock)
    # A draft is checked again after each edit. Its pairs are kept as hashes, so no text stays here.
    answers: dict[bytes, Entailed] = field(default_factory=dict)

    @classmethod
    def load(cls, name: str, device: torch.device) -> Self:
        folder = find_entailment(name)
        classes, shape = entailment_classes(folder), Architecture.of(folder.config)
        if (
            shape
            and device.type == "cpu"
            and _has_whole_tokenizer(folder)
            and (kernels := library())
        ):
            return cls(in_int8(folder, shape, kernels), *classes)
        return cls(in_transformers(folder.path, device), *classes)

    def __call__(self, premise: str, hypothesis: str) -> Entailed:
        """Return how probably the premise entails the hypothesis, and contradicts it."""
        key = sha256(repr((premise, hypothesis)).encode()).digest()
        if (known := self.answers.get(key)) is None:
            known = self._read(premise, hypothesis)
            with self.lock:
                self.answers[key] = known
                if len(self.answers) > MOST_REMEMBERED:
                    del self.answers[next(iter(self.answers))]
        return known

    @torch.inference_mode()
    def _read(self, premise: str, hypothesis: str) -> Entailed:
        classes = self.classify(premise, hypothesis).float().softmax(0).tolist()
        entailment = classes[self.entails]
        if self.contradicts is None:
            return Entailed(entailment, CONTRADICTED_SHARE * (1 - entailment))
        return Entailed(entailment, classes[self.contradicts])


def _has_whole_tokenizer(folder: ModelFolder) -> bool:
    """Return whether `tokenizer.json` says it all. transformers may add steps from its settings."""
    has_settings = (folder.path / "tokenizer_config.json").is_file()
    settings = folder.json("tokenizer_config.json") if has_settings else {}
    adds_steps = settings.get("do_lower_case") or settings.get("split_by_punct")
    return (folder.path / "tokenizer.json").is_file() and not adds_steps


def pair_tokenizer(folder: ModelFolder, most_tokens: int = MOST_TOKENS) -> Tokenizer:
    with folder.loading_tokenizer():
        tokenizer = Tokenizer.from_file(str(folder.path / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(most_tokens)
    tokenizer.encode_special_tokens = True  # A literal "[SEP]" in a text is just text.
    return tokenizer


def in_int8(folder: ModelFolder, shape: Architecture, kernels: CDLL) -> Classifier:
    """Load a DeBERTa-v3, such as the default model, onto lsum's own kernels."""
    tokenizer = pair_tokenizer(folder, min(MOST_TOKENS, shape.max_position_embeddings))
    weights = StoredWeights(folder.name, in_folder(folder.path))
    with with_remedy(f"Download the entailment model {folder.name} again."):
        network = Deberta(shape, weights, kernels)
    return lambda premise, hypothesis: network(tokenizer.encode(premise, hypothesis).ids)


def in_transformers(folder: Path, device: torch.device, *, exact: bool = False) -> Classifier:
    """Load any sequence classifier, in bf16 where that is fast, unless it must be `exact`."""
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    from lsum_core.models.pretrained import load_pretrained

    model = load_pretrained(AutoModelForSequenceClassification, folder)
    model.to(device, torch.bfloat16 if bf16_is_fast(device) and not exact else torch.float32).eval()
    disable_cudnn_attention()
    positions = getattr(model.config, "max_position_embeddings", MOST_TOKENS)
    # A tokenizer's padding and truncation are its state, which threads must not share.
    tokenizer, lock = AutoTokenizer.from_pretrained(folder), threading.Lock()

    def classify(premise: str, hypothesis: str) -> Tensor:
        with lock:
            pair = tokenizer(
                premise,
                hypothesis,
                truncation=True,
                max_length=min(MOST_TOKENS, positions) // LENGTH_STEP * LENGTH_STEP,
                padding=tokenizer.pad_token is not None,
                pad_to_multiple_of=LENGTH_STEP,
                split_special_tokens=True,
                return_tensors="pt",
            )
        return model(**pair.to(device)).logits[0]

    return classify
