"""What a training stage tells whoever watches it."""

from dataclasses import dataclass

from lsum_core.training.state import TrainingState, Validation


@dataclass(frozen=True)
class StageStarted:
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
class StageFinished:
    stage: str
    steps: int
    state: TrainingState


@dataclass(frozen=True)
class Warned:
    subject: str  # a stage or a worker
    message: str


Event = StageStarted | Updated | Validated | StageFinished | Warned
