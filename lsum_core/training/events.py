"""What a training stage tells whoever watches it."""

from dataclasses import dataclass

from lsum_core.training.progress import Progress, Validation


@dataclass(frozen=True)
class Started:
    stage: str
    step: int  # above 0 on a resume
    steps: int
    layout: str


@dataclass(frozen=True)
class Updated:
    stage: str
    step: int
    steps: int
    loss: float
    tokens_per_second: float
    utilisation: float  # model FLOPs a second, as a share of the workers' measured matmul peak


@dataclass(frozen=True)
class Validated:
    stage: str
    validation: Validation


@dataclass(frozen=True)
class Finished:
    stage: str
    steps: int
    progress: Progress


@dataclass(frozen=True)
class Warned:
    subject: str  # a stage or a worker
    message: str


Event = Started | Updated | Validated | Finished | Warned
