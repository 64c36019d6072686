"""What to serve, and with how much: the `args` of config.yaml, and the command's flags."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from lsum_core.checks.settings import CheckSettings
from lsum_core.decoding.settings import EngineSettings


class ServeSettings(EngineSettings, CheckSettings):
    model: str
    min_replicas: int = Field(default=1, ge=1)
    max_replicas: int | None = Field(default=None, ge=1)  # unset, as many as min_replicas
    # For each replica. Unset, they follow from what the cluster has.
    cpus: float | None = Field(default=None, ge=0)
    gpus: float | None = Field(default=None, ge=0)
    max_queued: int = Field(default=32, ge=1)
    max_seconds: float = Field(default=600, gt=0)  # waiting included; a CPU can take minutes
    api_key_sha256: str | None = Field(default=None, pattern="^[0-9a-f]{64}$")
    allow_no_key: bool = False  # beyond loopback

    @property
    def most_replicas(self) -> int:
        return self.max_replicas or self.min_replicas

    @field_validator("cpus", "gpus")
    @classmethod
    def _as_ray_counts(cls, amount: float | None) -> float | None:
        if amount and not (amount.is_integer() or 0.01 <= amount < 1):
            raise ValueError("give a whole number, or a fraction from 0.01 to 1")
        return amount

    @model_validator(mode="after")
    def _replicas_in_order(self) -> Self:
        if self.min_replicas > self.most_replicas:
            raise ValueError(
                f"min_replicas {self.min_replicas} exceeds max_replicas {self.max_replicas}"
            )
        return self
