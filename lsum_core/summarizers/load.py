"""A model folder to whatever writes its summaries."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Protocol

from lsum_core.devices import best_device
from lsum_core.models.baselines.settings import ExtractorSettings, PointerSettings
from lsum_core.models.folder import ModelFolder
from lsum_core.models.settings import DecodingSettings, EngineSettings
from lsum_core.summarizers.summary import Summary
from lsum_core.summarizers.whole import Summarizer
from lsum_core.text.window import InputSettings


class Writer(Protocol):
    @property
    def precision(self) -> str: ...
    def summarize(
        self, texts: Iterable[str], decoding: DecodingSettings | None = None
    ) -> Iterator[Summary]: ...


def load_summarizer(
    folder: ModelFolder, settings: EngineSettings, window: InputSettings | None = None
) -> Writer:
    card = folder.card
    window = window or card.input
    if card.kind == "bart":
        return replace(Summarizer.load(folder, settings), input=window)

    # Late, since transformers takes seconds to import and BART does without it.
    from lsum_core.models.baselines.extractor import load_extractor
    from lsum_core.models.baselines.pointer import load_pointer
    from lsum_core.summarizers.baselines import ExtractiveSummarizer, PointerSummarizer

    device = best_device(settings.device)
    if card.kind == "bert-extractive":
        pieces = folder.wordpieces
        extractor = load_extractor(
            folder.path, folder.shape("extractor", ExtractorSettings), pieces
        )
        return ExtractiveSummarizer(extractor.to(device).eval(), pieces, window, card.decoding)
    pointer = load_pointer(folder.path, folder.shape("pointer", PointerSettings), len(folder.words))
    return PointerSummarizer(pointer.to(device).eval(), folder.words, window, card.decoding)
