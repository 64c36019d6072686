"""What lsum knows of a model beyond its weights: `lsum.json`, and the card written from it."""

from typing import Any

from pydantic import BaseModel

from lsum_core.metrics.scores import Scores
from lsum_core.models.baselines.settings import SENTENCES, Kind
from lsum_core.models.settings import DecodingSettings
from lsum_core.text.window import InputSettings

CARD_FILE = "lsum.json"
CARD_FORMAT = 1
PURPOSES: dict[Kind, str] = {
    "bart": "A BART model that rewrites biomedical research in plain language",
    "bert-extractive": "A BERT extractive baseline for lay summaries",
    "pointer-generator": "A pointer-generator baseline for lay summaries",
}


class Card(BaseModel):
    format: int = CARD_FORMAT
    kind: Kind = "bart"
    name: str
    controls: bool = False  # whether it can be asked for a grade and a length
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
        words = self.decoding.words
        length = f"at {words} words" if words else "takes its length from the source's"
        controls = (
            f" Unless it is asked for another `grade` or `words`, it aims at grade"
            f" {self.decoding.grade} and {length}. Only lsum applies"
            " those controls: in plain transformers it writes without them."
        )
        library = "library_name: transformers\n" if self.kind == "bart" else ""
        writes = f"writes {self.decoding.min_tokens} to {self.decoding.max_tokens}"
        if self.kind == "bert-extractive":
            writes = f"picks {self.decoding.sentences or SENTENCES} sentences"
        return f"""\
---
{library}pipeline_tag: summarization
language: en
---

# {self.name}

{PURPOSES[self.kind]}, trained with lsum from
`{self.origin["model"]}`. Its summaries are drafts: they can state a wrong number or reverse a
finding, so check each against its source.

It reads up to {self.input.max_tokens} tokens, and {writes}.\
{markers if self.input.sentence_markers else ""}{controls if self.controls else ""}

## Training

| Stage | Objective | Training rows | Updates |
| --- | --- | --- | --- |
{stages}

## Validation scores

Means with 95% bootstrap intervals. The baseline has no model. These rows
also chose the checkpoint, so score test data with `lsum evaluate`.

{self.scores.table() if self.scores else "No validation rows were decoded."}
"""
