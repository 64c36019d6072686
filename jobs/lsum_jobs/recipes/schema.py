"""A recipe: a starting model, a list of stages, and how the result decodes."""

import json
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from lsum_core.documents.filters import Condition
from lsum_core.evaluation.settings import ScoringSettings
from lsum_core.models.baselines.settings import ExtractorSettings, PointerSettings
from lsum_core.models.settings import CONTROL_KEYS, DecodingSettings
from lsum_core.models.transformer.settings import LoraSettings
from lsum_core.objectives.augment import AugmentSettings
from lsum_core.settings import DeviceName, Settings
from lsum_core.summarizers.kinds import KINDS, kinds_that_heed
from lsum_core.summarizers.kinds.base import ModelKind
from lsum_core.text.window import WindowSettings
from lsum_core.training.settings import ComputeSettings, StageSettings
from lsum_jobs.recipes.search_settings import SearchSettings

Name = Annotated[str, Field(pattern=r"^[A-Za-z][\w-]{0,63}$")]  # It goes into a folder's name.
Paths = Annotated[
    tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v or ())
]
Conditions = Annotated[
    Paths, AfterValidator(lambda texts: tuple(str(Condition.parse(each)) for each in texts))
]


class Data(Settings):
    train: Paths = ()
    validation: Paths = ()  # If none is named, rows are held out of `train`.
    test: Paths = ()  # What overlaps it is kept out of training.
    text_column: str | None = None
    summary_column: str | None = None
    id_column: str | None = None
    where: Conditions = ()  # Only the rows that meet them are read, as in Status=Approved.
    clean: bool = True  # Corrections replace their originals, and junk is left out.
    skip_bad_files: bool = False
    max_rows: int | None = Field(default=None, ge=1)  # Only the first of `train` are trained on.


class Stage(StageSettings):
    name: Name
    data: Data = Data()
    complete_papers: bool = False  # Leave out papers with no abstract or introduction.
    augment: AugmentSettings | None = None

    @model_validator(mode="after")
    def _augments_whole_documents(self) -> Self:
        if self.augment and not self.has_one_example_a_row:
            raise ValueError("augment is for a stage that learns from whole documents")
        return self

    @property
    def has_one_example_a_row(self) -> bool:
        return self.method == "whole" and self.objective != "verify"

    def planned_steps(self, rows: int) -> int | None:
        """Return the stage's updates, unless they depend on the examples that its rows give."""
        return self.total_steps(rows) if self.has_one_example_a_row else self.steps

    def total_steps(self, rows: int) -> int:
        return super().total_steps(rows * (1 + self.augment.copies) if self.augment else rows)


class EvaluationSettings(ScoringSettings):
    test_rows: int = Field(default=0, ge=0)  # The first rows of the last stage's data.test.
    repair: bool = True  # Without it, the model's raw output is scored, as in the papers.


class Compute(ComputeSettings):
    """The workers that a run asks for. What is left unset follows the cluster."""

    device: DeviceName = "auto"  # A worker has one GPU, or none.
    workers: int | None = Field(default=None, ge=1)
    cpus_per_worker: int | None = Field(default=None, ge=1)
    max_failures: int = Field(default=3, ge=0)  # Restarts after a worker or a node is lost.


class Recipe(Settings):
    name: str
    description: str = ""
    kind: Literal[*KINDS] = "bart"  # type: ignore[valid-type]
    model: str | None = None  # The pointer-generator starts from random weights.
    extractor: ExtractorSettings = ExtractorSettings()
    pointer: PointerSettings = PointerSettings()
    lora: LoraSettings | None = None  # One adapter trains through all the stages.
    seed: int = Field(default=0, ge=0)
    input: WindowSettings = WindowSettings()
    decoding: DecodingSettings = DecodingSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    compute: Compute = Compute()
    search: SearchSettings = SearchSettings()  # Only `lsum tune` reads this.
    stages: tuple[Stage, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _stage_names_differ(self) -> Self:
        names = [stage.name for stage in self.stages]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise ValueError(f"two stages are called {repeated.pop()!r}")
        return self

    @model_validator(mode="after")
    def _controls_are_learnt(self) -> Self:
        keys = [f"decoding.{k}" for k in CONTROL_KEYS if getattr(self.decoding, k) is not None]
        last = self.stages[-1]
        if keys and not (last.controls or last.method == "sentences"):
            raise ValueError(
                f"{keys[0]} needs controls: true in the last stage. To do without them, set "
                f"{' and '.join(keys)} to null"
            )
        return self

    @model_validator(mode="after")
    def _goals_can_be_measured(self) -> Self:
        by_bertscore = any("bertscore" in each.validation.goal.measures for each in self.stages)
        if by_bertscore and not self.evaluation.bertscore:
            raise ValueError("to choose by bertscore, set evaluation.bertscore to true")
        return self

    @model_validator(mode="after")
    def _fits_the_kind(self) -> Self:
        keys = {*self.chosen(), *(key for stage in self.stages for key in stage.chosen())}
        keys |= {f"{n}.{key}" for n in ("decoding", "compute") for key in getattr(self, n).chosen()}
        kind = self.model_kind
        for key in sorted(keys):
            if self.kind not in (kinds := kinds_that_heed(key)):
                owners = " or ".join(kinds)
                raise ValueError(f"{key} is for kind {owners}, not {self.kind}; {_unset(key)}")
        if self.model is None and kind.example:
            raise ValueError(f"model is missing; try model: {kind.example}")
        if any(stage.objective not in kind.objectives for stage in self.stages):
            raise ValueError(f"kind {self.kind} needs objective: {' or '.join(kind.objectives)}")
        if self.compute.zero_stage == 3 and not kind.supports_zero_3:
            raise ValueError(f"kind {self.kind} needs compute.zero_stage 0, 1 or 2")
        return self

    @property
    def model_kind(self) -> ModelKind:
        return KINDS[self.kind]

    @property
    def kind_settings(self) -> Settings | None:
        """The section that only this recipe's kind of model has."""
        return getattr(self, section) if (section := self.model_kind.section) else None


def _unset(key: str) -> str:
    """Return how to put a key back to its default, which a built-in recipe may have changed."""
    if key not in Stage.model_fields:
        return "leave it out, or set it to null" if key == "decoding.style" else "leave it out"
    default = json.dumps(Stage.model_fields[key].default, default=str)
    return f"leave it out, or add --set 'stages.*.{key}={default}'"
