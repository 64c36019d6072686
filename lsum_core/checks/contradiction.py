"""Whether a sentence says the opposite of its evidence, or more firmly than it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch

from lsum_core.checks.flags import Evidence, Flag
from lsum_core.checks.words import WORD
from lsum_core.errors import UserError
from lsum_core.models.folder import open_model
from lsum_core.models.gpu_kernels import disable_cudnn_attention
from lsum_core.models.pretrained import load_pretrained
from lsum_core.text.stemming import stem

LIKELY = 0.5  # A contradiction that is more probable than this is flagged.
MOST_TOKENS = 512

_DOUBT = (
    r"may|might|could|probably|possibly|perhaps|(?:un)?likely|seems?|appears?|suggests?"
    r"|uncertain|unclear|unsure|whether|if|can"
)
_DOUBTFUL = re.compile(rf"\b(?:{_DOUBT})\b", re.I)
_HEDGED = re.compile(r"\b(may|might|could|probably|possibly) (?:also |not |\w+ly )?(\w+) (\w+)")


@dataclass(frozen=True)
class Entailment:
    model: Any
    tokenizer: Any
    label: int  # the index of the model's "contradiction" class

    @classmethod
    def load(cls, name: str, device: torch.device) -> Self:
        from transformers import AutoTokenizer, BartForSequenceClassification

        folder = open_model(name, "bart")
        labels = {str(v).lower(): int(k) for k, v in folder.config.get("id2label", {}).items()}
        if "contradiction" not in labels:
            raise UserError(f"{name} is not an entailment model: no label is 'contradiction'.")
        model = load_pretrained(BartForSequenceClassification, folder.path)
        tokenizer = AutoTokenizer.from_pretrained(folder.path)
        disable_cudnn_attention()
        return cls(model.to(device).eval(), tokenizer, labels["contradiction"])

    @torch.inference_mode()
    def contradiction(self, premise: str, hypothesis: str) -> float:
        """Return the probability that the hypothesis contradicts the premise."""
        most = min(MOST_TOKENS, self.model.config.max_position_embeddings)
        pair = self.tokenizer(
            premise,
            hypothesis,
            truncation=True,
            max_length=most,
            split_special_tokens=True,
            return_tensors="pt",
        )
        return self.model(**pair.to(self.model.device)).logits[0].softmax(0)[self.label].item()

    def flags(self, summary: str, source: str, claims: Sequence[Evidence]) -> Iterator[Flag]:
        for claim in (each for each in claims if each.source):
            sentence, closest = claim.of(summary), claim.source[0].of(source)
            if sentence == closest:
                continue
            premise = " ".join(s.of(source) for s in sorted(claim.source, key=lambda s: s.start))
            if hedge := dropped_hedge(closest, sentence):
                reason = f"This is firmer than the source, which says \u201c{hedge}\u201d."
                yield Flag.at(claim, summary, "contradiction", reason)
            elif self.contradiction(premise, sentence) > LIKELY:
                yield Flag.at(claim, summary, "contradiction", "The source may say the opposite.")


def dropped_hedge(evidence: str, sentence: str) -> str | None:
    """Return a hedge that the sentence drops, as in "may reduce". Entailment misses those."""
    doubts, stems = _DOUBTFUL.findall(sentence), set(map(stem, WORD.findall(sentence.lower())))
    if doubts and len(doubts) >= len(_DOUBTFUL.findall(evidence)):
        return None
    for match in _HEDGED.finditer(evidence):
        word = match[3] if match[2] in ("be", "have") else match[2]
        is_hedged = re.search(rf"\b(?:{_DOUBT})\b[^.;,]*\b{re.escape(stem(word)[:-1])}", sentence)
        if stem(word.lower()) in stems and not is_hedged:
            return match[0] if word == match[3] else match[0].removesuffix(f" {match[3]}")
    return None
