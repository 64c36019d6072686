"""A recipe: a starting model, a list of stages, and how the result decodes."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from lsum_core.decoding.settings import DecodingSettings
from lsum_core.settings import Settings
from lsum_core.text.window import WindowSettings
from lsum_core.training.settings import ComputeSettings, StageSettings
from lsum_jobs.search.settings import SearchSettings

Name = Annotated[str, Field(pattern=r"^[A-Za-z][\w-]{0,63}$")]  # it goes into a folder's name
Paths = Annotated[
    tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v or ())
]


class Data(Settings):
    train: Paths = ()
    validation: Paths = ()  # if none is named, rows are held out of `train`
    test: Paths = ()  # read only to keep what overlaps it out of training
    text_column: str | None = None
    summary_column: str | None = None
    skip_bad_files: bool = False


class Stage(StageSettings):
    name: Name
    data: Data = Data()
    complete_papers: bool = False  # leave out those with no abstract or introduction


class Compute(ComputeSettings):
    """What is left unset follows the cluster."""

    device: Literal["auto", "cpu", "gpu"] = "auto"  # a worker has one GPU, or none
    workers: int | None = Field(default=None, ge=1)
    cpus_per_worker: int | None = Field(default=None, ge=1)
    max_failures: int = Field(default=3, ge=0)  # restarts after a worker or a node is lost


class Recipe(Settings):
    name: str
    description: str = ""
    model: str
    seed: int = Field(default=0, ge=0)
    input: WindowSettings = WindowSettings()
    decoding: DecodingSettings = DecodingSettings()
    compute: Compute = Compute()
    search: SearchSettings = SearchSettings()  # for `lsum tune`
    stages: tuple[Stage, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _stage_names_differ(self) -> Self:
        names = [stage.name for stage in self.stages]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise ValueError(f"two stages are called {repeated.pop()!r}")
        return self
