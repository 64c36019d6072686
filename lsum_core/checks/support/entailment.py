"""An entailment model, which reads a sentence beside its evidence."""

import threading
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, Self

import torch

from lsum_core.checks.settings import entailment_classes, find_entailment
from lsum_core.checks.support.judge import Entailed
from lsum_core.devices import bf16_is_fast
from lsum_core.models.gpu_kernels import disable_cudnn_attention
from lsum_core.models.pretrained import load_pretrained

MOST_TOKENS = 512
# Each length makes kernels of its own, which take time and memory, so lengths are rounded up.
LENGTH_STEP = 16
MOST_REMEMBERED = 4096  # pairs
CONTRADICTED_SHARE = 0.1  # of what a model with two classes finds not entailed


@dataclass(frozen=True)
class Entailment:
    model: Any
    tokenizer: Any
    entails: int  # the index of a class
    contradicts: int | None  # A model with two classes has none for contradiction.
    # A tokenizer's padding and truncation are its state, which threads must not share.
    lock: threading.Lock = field(default_factory=threading.Lock)
    # A draft is checked again after each edit. Its pairs are kept as hashes, so no text stays here.
    answers: dict[bytes, Entailed] = field(default_factory=dict)

    @classmethod
    def load(cls, name: str, device: torch.device) -> Self:
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        folder = find_entailment(name)
        classes = entailment_classes(folder)
        model = load_pretrained(AutoModelForSequenceClassification, folder.path)
        dtype = torch.bfloat16 if bf16_is_fast(device) else torch.float32
        disable_cudnn_attention()
        tokenizer = AutoTokenizer.from_pretrained(folder.path)
        return cls(model.to(device, dtype).eval(), tokenizer, *classes)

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
        positions = getattr(self.model.config, "max_position_embeddings", MOST_TOKENS)
        with self.lock:
            pair = self.tokenizer(
                premise,
                hypothesis,
                truncation=True,
                max_length=min(MOST_TOKENS, positions) // LENGTH_STEP * LENGTH_STEP,
                padding=self.tokenizer.pad_token is not None,
                pad_to_multiple_of=LENGTH_STEP,
                split_special_tokens=True,
                return_tensors="pt",
            )
        classes = self.model(**pair.to(self.model.device)).logits[0].float().softmax(0).tolist()
        entailment = classes[self.entails]
        if self.contradicts is None:
            return Entailed(entailment, CONTRADICTED_SHARE * (1 - entailment))
        return Entailed(entailment, classes[self.contradicts])
