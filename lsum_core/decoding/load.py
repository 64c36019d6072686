"""A model folder to whatever writes its summaries."""

from dataclasses import replace

from lsum_core.decoding.settings import EngineSettings
from lsum_core.decoding.summarizer import Summarizer
from lsum_core.models.folder import ModelFolder
from lsum_core.text.window import InputSettings


def load_summarizer(
    folder: ModelFolder,
    settings: EngineSettings,
    window: InputSettings | None = None,
    *,
    gpu_allowed: bool = True,
) -> Summarizer:
    summarizer = Summarizer.load(folder, settings, gpu_allowed=gpu_allowed)
    return replace(summarizer, input=window or summarizer.input)
