"""A MODEL argument, with the options that say where it runs and what it is asked."""

from typing import Self
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field, field_validator

from lsum_core.models.settings import MethodName
from lsum_core.settings import Settings
from lsum_core.text.prompts import Prompt


class ModelChoice(Settings):
    model_config = ConfigDict(hide_input_in_errors=True)  # A refused URL may have a key in it.

    model: str
    # With this, `model` is a name on that server. No stored file may name one, since it gets texts.
    endpoint: str | None = None
    endpoint_timeout: float = Field(default=120, gt=0)  # seconds of silence
    method: MethodName | None = None
    prompt: Prompt | None = None

    @field_validator("endpoint")
    @classmethod
    def _is_a_bare_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("give the URL alone, and put its key in LSUM_ENDPOINT_KEY")
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("give the server's base URL, such as http://localhost:8080/v1")
        return url.rstrip("/").removesuffix("/chat/completions")

    def at(self, place: str) -> Self:
        return self.model_copy(update={"model": place})
