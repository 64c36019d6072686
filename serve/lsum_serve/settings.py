"""What to serve, and with how much: the `args` of config.yaml, and the command's flags."""

from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from lsum_core.checks.settings import CheckSettings
from lsum_core.models.choice import ModelChoice
from lsum_core.models.settings import EngineSettings
from lsum_serve.capacity import Bundle

HostName = Annotated[str, Field(pattern=r"^[\w.-]+(:\d+)?$")]


class ServeSettings(EngineSettings, CheckSettings, ModelChoice):
    min_replicas: int = Field(default=1, ge=0)
    max_replicas: int | None = Field(default=None, ge=1)  # unset, as many as min_replicas, or 1
    idle_seconds: float = Field(default=60, ge=1)  # of low load, before a replica is removed
    # These two are for each replica. If they are unset, they follow from what the cluster has.
    cpus: float | None = Field(default=None, ge=0)
    gpus: float | None = Field(default=None, ge=0)
    max_queued: int = Field(default=32, ge=1)
    max_seconds: float = Field(default=600, gt=0)  # waiting included; a CPU can take minutes
    api_key_sha256: str | None = Field(default=None, pattern="^[0-9a-f]{64}$")
    allow_no_key: bool = False  # to serve beyond loopback, or to replace an endpoint with a key
    allowed_hosts: tuple[HostName, ...] = ()  # names that a server with no key answers to

    @property
    def most_replicas(self) -> int:
        return self.max_replicas or self.min_replicas or 1

    @property
    def bundle(self) -> Bundle:
        """The CPUs and GPUs that each replica reserves."""
        return Bundle(self.cpus or 0, self.gpus or 0)

    @property
    def most_requests(self) -> int:
        """The requests a replica holds: its batch and one more. The rest wait for any replica."""
        return self.batch_on(gpu=self.device == "gpu") + 1

    @property
    def target_requests(self) -> int:
        """The open requests per replica above which Serve adds replicas."""
        # On a CPU each further request slows the others, so the target is an eighth of the batch.
        # A GPU's step takes about as long for a full batch, so there it is half.
        gpu = self.device == "gpu"
        return max(1, self.batch_on(gpu=gpu) // (2 if gpu else 8))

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

    @model_validator(mode="after")
    def _device_agrees_with_gpus(self) -> Self:
        if (self.device, self.gpus) == ("gpu", 0):
            raise ValueError("device is gpu, so gpus must be above 0")
        if self.device == "cpu" and self.gpus:
            raise ValueError("device is cpu, so the gpus would be reserved and never used")
        return self
