"""What lsum knows of a model beyond its weights: `lsum.json`, and the card written from it."""

import re
from typing import Any, Self

from huggingface_hub import ModelCardData
from pydantic import BaseModel

from lsum_core.errors import UserError
from lsum_core.metrics.degeneracy import MOST_DEGENERATE
from lsum_core.metrics.scores import Scores
from lsum_core.models.choice import ModelChoice
from lsum_core.models.prompts import chat_prompt, short_prompt
from lsum_core.models.settings import CONTROL_KEYS, DecodingSettings, MethodName
from lsum_core.models.trained_on import TRAINED_ON_FILE
from lsum_core.text.prompts import GRADE
from lsum_core.text.window import InputSettings

CARD_FILE = "lsum.json"
CARD_FORMAT = 1
DEGENERATE_DRAFTS = "degenerate_drafts"  # the key in `origin` of their share, before any repair

# This matches an absolute path or a URI that opens a text, up to its last name.
_PLACE = re.compile(r"^(?!https://)(?:\w+:/)?/[^\n]*/(?=[^/]+$)")


class Card(BaseModel):
    format: int = CARD_FORMAT
    kind: str = "bart"  # A stored card that names no kind is a BART's.
    name: str
    method: MethodName = "whole"
    controls: bool = False  # Whether its weights follow a grade and a length.
    # This many surround a text: <s> and </s>, or only </s>. lsum's lengths leave them out, and
    # transformers' count them, and the decoder's start token too.
    special_tokens: int = 2
    input: InputSettings
    decoding: DecodingSettings
    origin: dict[str, Any] = {}  # The starting model, and each stage's settings and result.
    scores: Scores | None = None  # These are of validation data.

    @property
    def takes_controls(self) -> bool:
        """Whether it can be asked for a grade and a length."""
        return self.controls or self.method == "sentences"

    @property
    def is_degenerate(self) -> bool:
        """Whether its own evaluation found that it mostly writes nothing, marks or repetition."""
        last = (self.origin.get("stages") or [{}])[-1]
        chosen = [x for x in last.get("validations") or () if x["step"] == last["best_step"]]
        shares = [self.origin.get(DEGENERATE_DRAFTS), *(each.get("degenerate") for each in chosen)]
        is_scored_so = bool(self.scores and self.scores.degenerate)
        return is_scored_so or any(share > MOST_DEGENERATE for share in filter(None, shares))

    def without_places(self) -> Self:
        """Return the card as it may be published, with each folder cut down to its last name."""

        def cut(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: each if key == "prompt" else cut(each) for key, each in value.items()}
            if isinstance(value, list):
                return list(map(cut, value))
            return _PLACE.sub("", value) if isinstance(value, str) else value

        return self.model_validate(cut(self.model_dump(mode="json")))

    def raw(self) -> Self:
        """Return the card under which the model's output is not repaired."""
        decoding = self.decoding.model_copy(update={"repair": False})
        return self.model_copy(update={"decoding": decoding})

    def under(self, choice: ModelChoice) -> Self:
        """Return the card with the method and the prompt that a user chose."""
        method, prompt = choice.method or self.method, self.input.prompt
        if method != self.method:
            if self.origin or not prompt:
                raise UserError(
                    f"{self.name} writes only by the method {self.method}. Leave the method out, "
                    f"or train a model with method: {method}."
                )
            is_chat = prompt == chat_prompt(self.method)
            prompt = chat_prompt(method) if is_chat else short_prompt(method)
        if choice.prompt and not prompt:
            raise UserError(f"{self.name} takes no prompt. Leave it out, or choose a chat model.")
        window = self.input.model_copy(update={"prompt": choice.prompt or prompt})
        return self.model_copy(update={"method": method, "input": window})

    def decoding_with(self, positions: int, /, **options: Any) -> DecodingSettings:
        """Return the model's settings under a user's options, of which None means unset."""
        own, most = self.decoding, positions - self.special_tokens
        assert own.min_tokens is not None and own.max_tokens is not None
        given = {key: value for key, value in options.items() if value is not None}
        if not self.takes_controls and (asked := [key for key in CONTROL_KEYS if key in given]):
            raise UserError(
                f"{self.name} was trained without controls, so it cannot be asked for "
                f"{' or '.join(asked)}. Train a model with controls: true in its last stage."
            )
        if (prompt := self.input.prompt) and self.method == "whole":
            if "style" in given:
                raise UserError(f"decoding.style is for BART, and {self.name} takes a prompt.")
            if "grade" in given and GRADE not in prompt:
                raise UserError(f"The prompt has no {GRADE}. Add that, or ask for no grade.")
        settings = own.parse(**own.model_dump(exclude={"min_tokens", "max_tokens"}) | given)
        # The model's own lengths are those of its usual summary, and give way to one asked for.
        if "words" in given and self.method == "whole":
            settings = settings.with_lengths_for_words(most, self.name)
        # A model that may not end pads its summary, so only raw output keeps the model's minimum.
        settings = settings.with_lengths(0 if settings.repair else own.min_tokens, own.max_tokens)
        if own.style and own.grade and settings.grade and "style" not in given:
            eased = own.style.eased(max(own.grade - settings.grade, 0))
            settings = settings.model_copy(update={"style": eased})
        if (settings.max_tokens or 0) > most:
            raise UserError(f"{self.name} can write at most {most} tokens.")
        return settings

    def markdown(self, purpose: str, usage: str, pipeline: str, library: str | None) -> str:
        """Return the folder's README. The arguments come from the model's `ModelKind`."""
        stages = "\n".join(
            f"| {stage['name']} | {stage['objective']} | {stage['rows']} | {stage['best_step']} |"
            for stage in self.origin["stages"]
        )
        lineage = {k: v for k, v in self.origin.items() if k.startswith(("base_model", "license"))}
        about: dict[str, Any] = {
            "library_name": library,
            "pipeline_tag": pipeline,
            "language": "en",
        }
        about |= {"license": "unknown"} | lineage
        metadata = ModelCardData(**about)
        base = lineage.get("base_model")
        start = self.origin["model"] if not base or base == self.origin["model"] else None
        source = f"`{start}`" if start else f"`{self.origin['model']}`, which comes from `{base}`"
        licence = (
            f"The weights come from a checkpoint under the licence `{lineage['license']}`."
            if "license" in lineage
            else "No licence was found for a starting checkpoint."
        )
        return f"""\
---
{metadata.to_yaml()}
---

# {self.name}

{purpose}, trained with lsum from
{source}.

{usage}

## Training

| Stage | Objective | Training rows | Updates |
| --- | --- | --- | --- |
{stages}

## Validation scores

Means with 95% bootstrap intervals. The baseline has no model. These rows
also chose the checkpoint, so score test data with `lsum evaluate`.

{self.scores.table() if self.scores else "No validation rows were decoded."}

## Licence

{licence} The terms of the training data apply too.
`{TRAINED_ON_FILE}` has hashes of the training rows' ids and texts, by which lsum finds leaks.
"""
