"""A recipe's `lora` section."""

from pydantic import Field

from lsum_core.settings import Settings


class LoraSettings(Settings):
    """Train only a low-rank change of each linear layer (Hu et al. 2021)."""

    rank: int = Field(default=16, ge=1, le=1024)
    alpha: int | None = Field(default=None, ge=1)  # Unset, it is twice the rank.
    dropout: float = Field(default=0.0, ge=0, lt=1)
    modules: tuple[str, ...] = ()  # Such as q_proj. Unset, all linear layers but the output's.
