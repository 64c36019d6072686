"""What lsum needs to know of a kind of model. Nothing else branches on the kind.

Recipes are checked against the kinds, so a kind imports PyTorch only inside its methods.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lsum_core.errors import UserError
from lsum_core.models.card import Card
from lsum_core.models.folder import ModelFolder
from lsum_core.models.hub import Accepted, require
from lsum_core.models.settings import DEFAULT_WINDOW, BeamSettings, DecodingSettings, EngineSettings
from lsum_core.objectives.objective import Objective
from lsum_core.objectives.settings import ObjectiveSettings
from lsum_core.text.tokenizer import Tokenizer
from lsum_core.text.window import InputSettings

if TYPE_CHECKING:
    from lsum_core.models.trainable import TrainableModel
    from lsum_core.summarizers.method import Method

BEAM_SEARCH_KEYS = {f"decoding.{key}" for key in BeamSettings.model_fields} | {"max_target_tokens"}
REMEMBERED_WORDS = 1 << 17  # These take about 20 MB, and are nearly all that a corpus repeats.

UNVERIFIED = (
    "Its raw output can state a wrong number or reverse a finding. lsum keeps only the sentences "
    "that it can verify against the source, and other libraries do not."
)
BY_SENTENCE = f"It rewrites one sentence at a time, given without its statistics. {UNVERIFIED}"
MARKERS = (
    "It was trained with `<s>` before every source sentence: lsum adds those, and a plain "
    "tokenizer call does not."
)
CONTROLS = (
    "Unless it is asked for another `grade` or `words`, it aims at grade {grade} and {length}. "
    "Only lsum applies those controls: in plain transformers it writes without them."
)


@dataclass(frozen=True)
class RandomStart:
    """The start of a model that has no checkpoint, only a tokenizer made from its training data."""

    tokenizer: Any
    digest: str
    positions = most_written = DEFAULT_WINDOW
    name = "random weights"
    uri = ""


Start = ModelFolder | RandomStart


class SummarizingKind(ABC):
    """What is needed to summarise with a kind of model, whether or not it can be trained."""

    name: str  # As a recipe's `kind` and `lsum.json` give it.

    @abstractmethod
    def open(self, folder: ModelFolder, settings: EngineSettings) -> "Method":
        """Return what writes the drafts with the model in a folder."""

    def require_supported(self, decoding: DecodingSettings, settings: EngineSettings) -> None:  # noqa: B027
        """Refuse what the kind cannot do, before anything is loaded."""

    def fitted_to_gpu(
        self, settings: EngineSettings, folder: ModelFolder, memory: float, *, has_bf16: bool
    ) -> dict[str, float]:
        """Return the engine's settings that fit a GPU with `memory` bytes."""
        return {"max_batch": 1}


class ModelKind(SummarizingKind):
    """A kind that lsum trains. The defaults are those of a pretrained encoder-decoder like BART."""

    purpose: str  # The model card opens with these words.
    # That of the checkpoint which it starts from, or its family. If it is also the kind's
    # name, such a checkpoint can summarise as it is.
    model_type: str | None
    example = ""  # Messages suggest this checkpoint.
    tokenizer_class: Any = Tokenizer  # It has `load`, `save` and `special_tokens`, and pickles.
    special_tokens = 2  # This many surround a text: <s> and </s>, or only </s>.
    objectives: tuple[str, ...] = ("summarize",)
    keys: frozenset[str]  # The recipe keys that it heeds. A key that no kind lists applies to all.
    section: str | None = None  # The key of its own settings, in a recipe and in `config.json`.
    library: str | None = None  # Another library that can run its model folder.
    pipeline = "summarization"  # The Hub lists the model under this task.
    has_guard = False
    # Under ZeRO 3 the ranks must call the same modules equally often, which few models do.
    supports_zero_3 = False

    @property
    def accepted(self) -> Accepted | None:
        return Accepted({self.model_type: self.example}) if self.model_type else None

    def tokenizer(self, start: Start) -> Any:
        if isinstance(start, RandomStart):
            return start.tokenizer
        tokenizer = start.load_tokenizer(self.tokenizer_class)
        if tokenizer.special_tokens != self.special_tokens:
            raise UserError(f"{start.name}: the tokenizer's special tokens are not {self.name}'s.")
        return tokenizer

    def require_trainable(self, section: Any) -> None:
        """Refuse a recipe's section for this kind, if a library that it needs is missing."""

    def random_start(self, texts: Iterable[str], section: Any) -> RandomStart:
        """Build a tokenizer from the training texts, for a kind with no pretrained checkpoint."""
        raise NotImplementedError

    def objective(
        self,
        tokenizer: Any,
        stage: ObjectiveSettings,
        window: InputSettings,
        positions: int,
        entailment: str | None = None,
    ) -> Objective:
        """Return what makes a stage's examples. `entailment` verifies any pairs that it aligns."""
        from lsum_core.objectives.rewrite import Rewrite
        from lsum_core.objectives.seq2seq import Denoise, Summarize

        if stage.objective == "denoise":
            return Denoise(tokenizer, window, stage.noise)
        most = min(stage.max_target_tokens, positions)
        if stage.method == "sentences":
            return Rewrite(tokenizer, window, most, entailment)
        return Summarize(tokenizer, window, most, stage.controls)

    def target_token_counter(self, start: ModelFolder | None) -> Callable[[str], int] | None:
        """Return what counts a summary's tokens, or None if the model learns to write no text."""
        if "summarize" not in self.objectives:
            return None
        # While the model has not been downloaded, the count of words stands in as a lower bound.
        return token_counter(self.tokenizer(start)) if start else lambda text: len(text.split())

    @abstractmethod
    def build(self, uri: str, tokenizer: Any, stage: ObjectiveSettings, section: Any) -> Any:
        """Return the `TrainableModel` at `uri`, given the recipe's section for this kind."""

    def save(
        self, model: "TrainableModel", tokenizer: Any, uri: str, card: Card, folder: Path
    ) -> None:
        """Write the weights, the configuration and the tokenizer."""
        tokenizer.save(folder)
        model.save(folder)

    @abstractmethod
    def load(self, folder: ModelFolder) -> Any:
        """Return a folder's weights, in a form that `method` takes."""

    @abstractmethod
    def method(
        self, model: Any, tokenizer: Any, card: Card, settings: EngineSettings, device: Any
    ) -> "Method":
        """Return what writes the drafts, with a model from `build` or from `load`."""

    def open(self, folder: ModelFolder, settings: EngineSettings) -> "Method":
        from lsum_core.devices import best_device

        require(self.accepted, folder.config, folder.name)
        device = best_device(settings.device)
        return self.method(self.load(folder), self.tokenizer(folder), folder.card, settings, device)

    def usage(self, card: Card) -> str:
        """Return what the model card says of the model's inputs and outputs."""
        if card.method == "sentences":
            return BY_SENTENCE
        length = self.output_length(card.decoding)
        notes = [UNVERIFIED, f"It reads up to {card.input.max_tokens} tokens, and {length}."]
        notes += [MARKERS] if card.input.sentence_markers else []
        if card.controls:
            words = card.decoding.words
            length = f"at {words} words" if words else "takes its length from the source's"
            notes.append(CONTROLS.format(grade=card.decoding.grade, length=length))
        return " ".join(notes)

    def output_length(self, decoding: DecodingSettings) -> str:
        """Return the model card's phrase for a summary's length, such as "writes 50 to 400"."""
        return f"writes {decoding.min_tokens} to {decoding.max_tokens}"


def token_counter(tokenizer: Tokenizer) -> Callable[[str], int]:
    """Return a quicker equal of `len(tokenizer.encode(text))`, for normalised texts.

    No subword token spans a space, so each distinct word is encoded only once.
    """

    @lru_cache(REMEMBERED_WORDS)
    def after_a_space(word: str) -> int:
        return len(tokenizer.encode("a " + word)) - 1

    def count(text: str) -> int:
        first, *others = text.split(" ")
        return len(tokenizer.encode(first)) + sum(map(after_a_space, others))

    return count
