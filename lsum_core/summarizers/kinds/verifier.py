"""The check's entailment model, which lsum can train on a corpus. It writes no summaries."""

from typing import TYPE_CHECKING, Any

from lsum_core.checks.settings import ENTAILMENT_MODEL, entailment_classes
from lsum_core.errors import UserError
from lsum_core.models.card import Card
from lsum_core.models.folder import ModelFolder, open_model
from lsum_core.models.settings import EngineSettings
from lsum_core.objectives.objective import Objective
from lsum_core.objectives.settings import ObjectiveSettings
from lsum_core.summarizers.kinds.base import ModelKind, Start
from lsum_core.text.sentence_pairs import PairTokenizer
from lsum_core.text.window import InputSettings

if TYPE_CHECKING:
    from lsum_core.summarizers.method import Method

NO_SUMMARIES = "{} is a verifier, and writes no summaries. Give it as --entailment-model."


class Verifier(ModelKind):
    name, model_type, example = "verifier", None, ENTAILMENT_MODEL
    purpose = "An entailment model for checking lay summaries against their sources"
    tokenizer_class, special_tokens = PairTokenizer, 0
    objectives = ("verify",)
    keys = frozenset({"model", "label_smoothing"})
    library, pipeline = "transformers", "text-classification"

    def tokenizer(self, start: Start) -> Any:
        assert isinstance(start, ModelFolder)
        entailment_classes(start)  # Another model is refused before Ray starts.
        tokenizer = super().tokenizer(start)
        if None in (tokenizer.backend.sep_token_id, tokenizer.backend.pad_token_id):
            raise UserError(f"{start.name}: to be trained, it needs a separator and a pad token.")
        return tokenizer

    def objective(
        self,
        tokenizer: PairTokenizer,
        stage: ObjectiveSettings,
        window: InputSettings,
        positions: int,
        entailment: str | None = None,
    ) -> Objective:
        from lsum_core.objectives.verify import Verify

        return Verify(tokenizer, window)

    def build(self, uri: str, tokenizer: Any, stage: ObjectiveSettings, section: None) -> Any:
        from transformers import AutoModelForSequenceClassification

        from lsum_core.models.classifier import Classifier
        from lsum_core.models.pretrained import load_pretrained

        model = load_pretrained(
            AutoModelForSequenceClassification, (folder := open_model(uri)).path
        )
        entails, contradicts = entailment_classes(folder)
        # A model with two classes has only one for all that is not entailed.
        others = [number for number in range(model.config.num_labels) if number != entails]
        neutral = next((number for number in others if number != contradicts), others[0])
        classes = entails, neutral, neutral if contradicts is None else contradicts
        return Classifier(model, tokenizer.backend, classes)

    def load(self, folder: ModelFolder) -> Any:
        raise UserError(NO_SUMMARIES.format(folder.name))

    def method(
        self, model: Any, tokenizer: Any, card: Card, settings: EngineSettings, device: Any
    ) -> "Method":
        raise UserError(NO_SUMMARIES.format(card.name))

    def usage(self, card: Card) -> str:
        return (
            "It learnt to tell a corpus's true sentences from corruptions of them. Give it to lsum "
            "as `--entailment-model`."
        )
