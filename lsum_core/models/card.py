"""What lsum knows of a model beyond its weights: `lsum.json`, and the card written from it."""

from typing import Any, Literal

from pydantic import BaseModel

from lsum_core.decoding.settings import DecodingSettings
from lsum_core.evaluation.scores import Scores
from lsum_core.text.window import InputSettings

CARD_FILE = "lsum.json"
CARD_FORMAT = 1


class Card(BaseModel):
    format: int = CARD_FORMAT
    kind: Literal["bart"] = "bart"
    name: str
    input: InputSettings
    decoding: DecodingSettings
    origin: dict[str, Any] = {}  # the starting model, and each stage's settings and result
    scores: Scores | None = None  # on validation data

    def markdown(self) -> str:
        stages = "\n".join(
            f"| {stage['name']} | {stage['objective']} | {stage['rows']} | {stage['best_step']} |"
            for stage in self.origin["stages"]
        )
        markers = (
            " It was trained with `<s>` before every source sentence: lsum adds those, and a plain"
            " tokenizer call does not."
        )
        return f"""\
---
library_name: transformers
pipeline_tag: summarization
language: en
---

# {self.name}

A BART model that rewrites biomedical research in plain language, trained with lsum from
`{self.origin["model"]}`. Its summaries are drafts: they can state a wrong number or reverse a
finding, so check each against its source.

It reads up to {self.input.max_tokens} tokens, and writes {self.decoding.min_tokens} to \
{self.decoding.max_tokens}.{markers if self.input.sentence_markers else ""}

## Training

| Stage | Objective | Training rows | Updates |
| --- | --- | --- | --- |
{stages}

## Validation scores

Means with 95% bootstrap intervals. `copy` takes the source itself for the summary. These rows
also chose the checkpoint, so score test data with `lsum evaluate`.

{self.scores.table() if self.scores else "No validation rows were decoded."}
"""
