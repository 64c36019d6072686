"""A model with all that decides its summaries."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from itertools import starmap
from pathlib import Path
from typing import Self

import lsum_core
from lsum_core.checks.checker import Checker
from lsum_core.checks.settings import CheckSettings
from lsum_core.documents.document import Document
from lsum_core.errors import UserError
from lsum_core.evaluation.measure import SCORING_LIBRARIES
from lsum_core.models.card import Card
from lsum_core.models.choice import ModelChoice
from lsum_core.models.folder import ModelFolder
from lsum_core.models.settings import EngineSettings
from lsum_core.settings import DeviceName, fingerprint
from lsum_core.summarizers.kinds import open_summarizing_model
from lsum_core.summarizers.summarizer import Summarizer
from lsum_jobs.evaluation.output import Generated

# A release of one of these can change a summary or a score.
DECIDING_LIBRARIES = ("torch", "transformers", "tokenizers", *SCORING_LIBRARIES)
BATCHES_PER_TASK = 4  # An engine's batch runs dry at the end of each task.
SHARE_IT = "Put the model in a folder that every node has, or at an s3:// URI."


@cache
def code_version() -> str:
    """Return a fingerprint of the code that decodes and scores: the core, and its libraries.

    It is made from the files themselves, since a number that is raised by hand gets forgotten.
    """
    root = Path(lsum_core.__file__).parent
    files = sorted(file for end in ("py", "csv", "txt") for file in root.rglob(f"*.{end}"))
    sources = [file.read_text(encoding="utf-8") for file in files]
    return fingerprint(sources, list(map(version, DECIDING_LIBRARIES)))


@dataclass(frozen=True)
class ModelSetup:
    digest: str  # This is the model folder's.
    card: Card  # It has the window and the decoding that the user asked for.
    engine: EngineSettings
    entailment: str | None  # This model verifies its sentences.

    @classmethod
    def of(cls, folder: ModelFolder, entailment: str | None, *, repair: bool = True) -> Self:
        card = folder.card if repair else folder.card.raw()
        return cls(folder.digest, card, EngineSettings(), entailment)

    @property
    def verifier(self) -> str | None:
        return self.entailment if self.card.decoding.repair else None

    def key(self, content: object) -> str:
        """Fingerprint some input. The batch's size is no part, so a run out of memory can go on."""
        settings = self.card.input.chosen(), self.card.decoding.chosen(), self.engine.precision
        return fingerprint(
            code_version(), self.digest, self.card.method, settings, self.verifier, content
        )

    def load(self, folder: ModelFolder) -> Summarizer:
        from lsum_core.summarizers.load import load_summarizer  # This imports PyTorch.

        checker = Checker.load(CheckSettings(entailment=self.verifier), self.engine.device)
        loaded = load_summarizer(folder, self.engine)
        return replace(loaded, card=self.card, checker=checker, flags=False)

    def load_again(self, choice: ModelChoice) -> Summarizer:
        """Open the same model on a worker's node."""
        try:
            folder = open_summarizing_model(choice)
        except UserError as error:
            raise UserError(f"A worker's node cannot open the model. {error} {SHARE_IT}") from error
        if folder.digest != self.digest:
            raise UserError(f"A worker's node has another model as {folder.name}. {SHARE_IT}")
        return self.load(folder)

    def on(self, device: DeviceName) -> Self:
        return replace(self, engine=self.engine.model_copy(update={"device": device}))

    def task_size(self, *, gpu: bool) -> int:
        return BATCHES_PER_TASK * self.engine.batch_on(gpu=gpu)


def generate(summarizer: Summarizer, texts: Mapping[str, str]) -> Iterator[Generated]:
    """Yield the summaries of texts that are given by their keys."""
    summaries = summarizer.summarize_all(starmap(Document, texts.items()))
    for key, summary in zip(texts, summaries, strict=True):
        yield Generated(
            key=key,
            summary=summary.text,
            precision=summarizer.method.precision,
            input_truncated=summary.input_truncated,
            hit_length_limit=summary.hit_length_limit,
        )
