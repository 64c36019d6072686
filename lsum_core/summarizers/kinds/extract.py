"""The built-in model `extract`, which has rules in the place of weights."""

from typing import TYPE_CHECKING

from lsum_core.models.folder import ModelFolder
from lsum_core.models.settings import EngineSettings
from lsum_core.summarizers.kinds.base import SummarizingKind

if TYPE_CHECKING:
    from lsum_core.summarizers.method import Method


class Extract(SummarizingKind):
    name = "extract"

    def open(self, folder: ModelFolder, settings: EngineSettings) -> "Method":
        from lsum_core.summarizers.extract.method import Extraction

        return Extraction(None, None, folder.positions)
