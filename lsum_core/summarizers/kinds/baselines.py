"""The two trained baselines of Guo et al. Both read only the start of a long text."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from lsum_core.models.baselines.settings import SENTENCES, ExtractorSettings, PointerSettings
from lsum_core.models.card import Card
from lsum_core.models.folder import ModelFolder, open_model
from lsum_core.models.settings import DecodingSettings, EngineSettings
from lsum_core.objectives.objective import Objective
from lsum_core.objectives.settings import ObjectiveSettings
from lsum_core.settings import fingerprint
from lsum_core.summarizers.kinds.base import BEAM_SEARCH_KEYS, ModelKind, RandomStart
from lsum_core.text.window import InputSettings
from lsum_core.text.wordpieces import WordPieces
from lsum_core.text.words import Words, split_words

if TYPE_CHECKING:
    from lsum_core.summarizers.method import Method


class BertExtractive(ModelKind):
    name, model_type, section = "bert-extractive", "bert", "extractor"
    purpose = "A BERT extractive baseline for lay summaries"
    example, tokenizer_class = "google-bert/bert-base-uncased", WordPieces
    objectives = ("extract",)
    keys = frozenset({"model", "extractor", "decoding.sentences", "dropout", "attention_dropout"})

    def objective(
        self,
        tokenizer: WordPieces,
        stage: ObjectiveSettings,
        window: InputSettings,
        positions: int,
        entailment: str | None = None,
    ) -> Objective:
        from lsum_core.objectives.baselines import Extract

        return Extract(tokenizer, window.model_copy(update={"overflow": "truncate"}))

    def build(self, uri: str, tokenizer: WordPieces, stage: ObjectiveSettings, section: Any) -> Any:
        from lsum_core.models.baselines.extractor import load_extractor

        path = open_model(uri).path
        return load_extractor(path, section, tokenizer, stage.dropout, stage.attention_dropout)

    def load(self, folder: ModelFolder) -> Any:
        from lsum_core.models.baselines.extractor import load_extractor

        section = folder.settings(ExtractorSettings, self.section)
        return load_extractor(folder.path, section, self.tokenizer(folder))

    def method(
        self, model: Any, tokenizer: Any, card: Card, settings: EngineSettings, device: Any
    ) -> "Method":
        from lsum_core.summarizers.baselines import SentenceExtraction

        return SentenceExtraction(model.to(device).eval(), tokenizer)

    def output_length(self, decoding: DecodingSettings) -> str:
        return f"picks {decoding.sentences or SENTENCES} sentences"


class Pointer(ModelKind):
    name, model_type, section = "pointer-generator", None, "pointer"
    purpose = "A pointer-generator baseline for lay summaries"
    tokenizer_class = Words
    keys = frozenset({"pointer", "coverage_weight", *BEAM_SEARCH_KEYS})

    def random_start(self, texts: Iterable[str], section: PointerSettings) -> RandomStart:
        words = Words.commonest(texts, section.vocabulary)
        return RandomStart(words, fingerprint(words.vocabulary))

    def objective(
        self,
        tokenizer: Words,
        stage: ObjectiveSettings,
        window: InputSettings,
        positions: int,
        entailment: str | None = None,
    ) -> Objective:
        from lsum_core.objectives.baselines import Point

        window = window.model_copy(update={"overflow": "truncate"})
        return Point(tokenizer, window, min(stage.max_target_tokens, positions))

    def target_token_counter(self, start: ModelFolder | None) -> Callable[[str], int]:
        return lambda summary: len(split_words(summary))

    def build(self, uri: str, tokenizer: Words, stage: ObjectiveSettings, section: Any) -> Any:
        from lsum_core.models.baselines.pointer import PointerGenerator

        return PointerGenerator(section, len(tokenizer), stage.coverage_weight)

    def load(self, folder: ModelFolder) -> Any:
        from lsum_core.models.baselines.pointer import load_pointer

        section = folder.settings(PointerSettings, self.section)
        return load_pointer(folder.path, section, len(self.tokenizer(folder)))

    def method(
        self, model: Any, tokenizer: Any, card: Card, settings: EngineSettings, device: Any
    ) -> "Method":
        from lsum_core.summarizers.baselines import PointerGeneration

        return PointerGeneration(model.to(device).eval(), tokenizer)
