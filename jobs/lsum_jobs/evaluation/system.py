"""A model with all that decides its summaries, and the worker that writes them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Self

import lsum_core
from lsum_core.evaluation.measure import SCORING_LIBRARIES
from lsum_core.models.folder import ModelFolder
from lsum_core.models.settings import DecodingSettings, EngineSettings
from lsum_core.settings import fingerprint
from lsum_core.text.window import InputSettings
from lsum_jobs.evaluation.output import Generated

if TYPE_CHECKING:
    from lsum_core.summarizers.load import Writer

# A release of one of these can change a summary or a score.
DECIDING_LIBRARIES = ("torch", "transformers", "tokenizers", *SCORING_LIBRARIES)


@cache
def code_version() -> str:
    """Return a fingerprint of the code that decodes and scores: the core, and its libraries.

    It is made from the files themselves, since a number that is raised by hand gets forgotten.
    """
    root = Path(lsum_core.__file__).parent
    files = sorted([*root.rglob("*.py"), *root.rglob("*.csv")])
    sources = [file.read_text(encoding="utf-8") for file in files]
    return fingerprint(sources, list(map(version, DECIDING_LIBRARIES)))


@dataclass(frozen=True)
class ModelSetup:
    digest: str  # of the model's folder
    window: InputSettings
    decoding: DecodingSettings
    engine: EngineSettings

    @classmethod
    def of(cls, folder: ModelFolder) -> Self:
        return cls(folder.digest, folder.card.input, folder.decoding(), EngineSettings())

    def key(self, content: object) -> str:
        """The batch's size is left out, so that a run which ran out of memory can go on."""
        settings = self.window.chosen(), self.decoding.chosen(), self.engine.precision
        return fingerprint(code_version(), self.digest, settings, content)


@dataclass(frozen=True)
class Runner:
    """It loads the model when it first has work, in this process or in an actor."""

    folder: ModelFolder
    system: ModelSetup

    @cached_property
    def _summarizer(self) -> "Writer":
        from lsum_core.summarizers.load import load_summarizer

        engine, window = self.system.engine, self.system.window
        return load_summarizer(self.folder, engine, window)

    def write(self, texts: Mapping[str, str]) -> Iterator[Generated]:
        """`texts` are by their keys."""
        summaries = self._summarizer.summarize(texts.values(), self.system.decoding)
        for key, summary in zip(texts, summaries, strict=True):
            yield Generated(
                key=key,
                summary=summary.summary,
                precision=self._summarizer.precision,
                input_truncated=summary.input_truncated,
                hit_length_limit=summary.hit_length_limit,
            )
