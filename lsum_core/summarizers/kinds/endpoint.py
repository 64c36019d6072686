"""A model behind a chat endpoint, which lsum uses and does not train."""

from typing import TYPE_CHECKING

from lsum_core.errors import UserError
from lsum_core.extras import require_library
from lsum_core.models.folder import ModelFolder
from lsum_core.models.settings import DecodingSettings, EngineSettings
from lsum_core.models.untrained import ENDPOINT
from lsum_core.summarizers.kinds.base import SummarizingKind

if TYPE_CHECKING:
    from lsum_core.summarizers.method import Method

CONCURRENCY = 8  # This many requests are open at once, unless `max_batch` says otherwise.


class ChatEndpoint(SummarizingKind):
    name = ENDPOINT

    def require_supported(self, decoding: DecodingSettings, settings: EngineSettings) -> None:
        require_library("openai", "--endpoint")
        asked = {
            "The number guard": decoding.guard,
            "Beam search": decoding.beams > 1,
            "A shortest length": decoding.min_tokens,
            "A precision": settings.precision != "auto",
        }
        if what := next((name for name, is_asked in asked.items() if is_asked), None):
            raise UserError(
                f"{what} needs the model on this machine. With an endpoint, leave it out."
            )

    def open(self, folder: ModelFolder, settings: EngineSettings) -> "Method":
        from lsum_core.summarizers.generators.chat import ChatGenerator
        from lsum_core.summarizers.methods import method_with

        if not (folder.choice and folder.choice.endpoint):
            raise UserError(f"{folder.name} says that it is an endpoint. Name one with --endpoint.")
        generator = ChatGenerator(folder.choice, settings.max_batch or CONCURRENCY)
        return method_with(generator, folder.card)

    def fitted_to_gpu(
        self, settings: EngineSettings, folder: ModelFolder, memory: float, *, has_bf16: bool
    ) -> dict[str, float]:
        return {"max_batch": settings.max_batch or CONCURRENCY}
