"""BERTScore's F1 as BioLaySumm reports it: `bert_score.score(summaries, references, lang="en")`.

That is layer 17 of roberta-large, with no idf weights and no rescaling. The bert-score package is
the oracle in tests. It is not used here because under transformers 5 it loses the space that it
means to put before a text, and fails on an empty one.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import torch
from transformers import MODEL_MAPPING, AutoConfig, AutoTokenizer

from lsum_core.evaluation.settings import bertscore_layer
from lsum_core.models.folder import open_model
from lsum_core.models.gpu_kernels import disable_cudnn_attention
from lsum_core.models.pretrained import load_pretrained

MOST_TOKENS = 512


@dataclass(frozen=True)
class BertScore:
    model: Any  # It has only the layers up to the one that is compared.
    tokenizer: Any

    @classmethod
    def load(cls, name: str, device: torch.device) -> Self:
        folder = open_model(name)
        options: dict[str, Any] = {"num_hidden_layers": bertscore_layer(folder)}
        model_class: Any = MODEL_MAPPING[type(AutoConfig.from_pretrained(folder.path))]
        if "add_pooling_layer" in inspect.signature(model_class).parameters:
            options["add_pooling_layer"] = False  # RoBERTa's checkpoints have no weights for it.
        model = load_pretrained(model_class, folder.path, **options)
        disable_cudnn_attention()
        return cls(model.to(device).eval(), AutoTokenizer.from_pretrained(folder.path))

    def against(self, reference: str) -> Callable[[str], float]:
        """Return a function that scores summaries of one reference, from 0 to 1."""
        embedded = cache(self._embed)  # Baselines often begin with the same 512 tokens.

        def f1(summary: str) -> float:
            if not summary.strip() or not reference.strip():
                return 0.0
            written, wanted = (embedded(self._tokens(text)) for text in (summary, reference))
            similarity = written @ wanted.T  # [summary's tokens, reference's tokens]
            # The first and last tokens are markers. They may be matched, but need no match.
            precision, recall = similarity.amax(1)[1:-1].mean(), similarity.amax(0)[1:-1].mean()
            return (2 * precision * recall / (precision + recall)).nan_to_num().item()

        return f1

    def _tokens(self, text: str) -> tuple[int, ...]:
        config = self.model.config
        is_roberta = config.model_type == "roberta"
        # RoBERTa spells a word otherwise if no space comes before it, and reserves two positions.
        most = min(MOST_TOKENS, config.max_position_embeddings - 2 * is_roberta)
        spaced = " " * is_roberta + text.strip()
        return tuple(self.tokenizer.encode(spaced, truncation=True, max_length=most))

    @torch.inference_mode()
    def _embed(self, tokens: tuple[int, ...]) -> torch.Tensor:
        states = self.model(torch.tensor([tokens], device=self.model.device)).last_hidden_state[0]
        return torch.nn.functional.normalize(states, dim=-1)
