"""A recipe: a starting model, a list of stages, and how the result decodes."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from lsum_core.models.baselines.settings import ExtractorSettings, Kind, PointerSettings
from lsum_core.models.hub import EXAMPLES
from lsum_core.models.settings import CONTROL_KEYS, DecodingSettings
from lsum_core.objectives.augment import AugmentSettings
from lsum_core.settings import DeviceName, Settings
from lsum_core.text.window import WindowSettings
from lsum_core.training.settings import ComputeSettings, StageSettings
from lsum_jobs.recipes.search_settings import SearchSettings

Name = Annotated[str, Field(pattern=r"^[A-Za-z][\w-]{0,63}$")]  # it goes into a folder's name
Paths = Annotated[
    tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v or ())
]

OBJECTIVES: dict[Kind, tuple[str, ...]] = {
    "bart": ("summarize", "denoise"),
    "bert-extractive": ("extract",),
    "pointer-generator": ("summarize",),
}
# The keys, of a recipe or of its stages, that only some kinds heed.
KINDS_OF_KEYS: dict[str, tuple[Kind, ...]] = {
    "model": ("bart", "bert-extractive"),
    "extractor": ("bert-extractive",),
    "pointer": ("pointer-generator",),
    "decoding.sentences": ("bert-extractive",),
    **dict.fromkeys(
        (
            f"decoding.{key}"
            for key in ("beams", "length_penalty", "no_repeat_ngram", "min_tokens", "max_tokens")
        ),
        ("bart", "pointer-generator"),
    ),
    "max_target_tokens": ("bart", "pointer-generator"),
    "dropout": ("bart", "bert-extractive"),
    "attention_dropout": ("bart", "bert-extractive"),
    "activation_dropout": ("bart",),
    "label_smoothing": ("bart",),
    "compute.gradient_checkpointing": ("bart",),
    "extractive_weight": ("bart",),
    "controls": ("bart",),
    "decoding.repetition_cost": ("bart",),
    "decoding.length": ("bart",),
    "coverage_weight": ("pointer-generator",),
}


class Data(Settings):
    train: Paths = ()
    validation: Paths = ()  # if none is named, rows are held out of `train`
    test: Paths = ()  # what overlaps it is kept out of training
    text_column: str | None = None
    summary_column: str | None = None
    skip_bad_files: bool = False


class Stage(StageSettings):
    name: Name
    data: Data = Data()
    complete_papers: bool = False  # leave out those with no abstract or introduction
    augment: AugmentSettings | None = None

    def total_steps(self, rows: int) -> int:
        return super().total_steps(rows * (1 + self.augment.copies) if self.augment else rows)


class EvaluationSettings(Settings):
    test_rows: int = Field(default=0, ge=0)  # the first of the last stage's data.test


class Compute(ComputeSettings):
    """What is left unset follows the cluster."""

    device: DeviceName = "auto"  # a worker has one GPU, or none
    workers: int | None = Field(default=None, ge=1)
    cpus_per_worker: int | None = Field(default=None, ge=1)
    max_failures: int = Field(default=3, ge=0)  # restarts after a worker or a node is lost


class Recipe(Settings):
    name: str
    description: str = ""
    kind: Kind = "bart"
    model: str | None = None  # the pointer-generator starts from random weights
    extractor: ExtractorSettings = ExtractorSettings()
    pointer: PointerSettings = PointerSettings()
    seed: int = Field(default=0, ge=0)
    input: WindowSettings = WindowSettings()
    decoding: DecodingSettings = DecodingSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    compute: Compute = Compute()
    search: SearchSettings = SearchSettings()  # for `lsum tune`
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
        if keys and not self.stages[-1].controls:
            raise ValueError(
                f"{keys[0]} needs controls: true in the last stage. To do without them, set "
                f"{' and '.join(keys)} to null"
            )
        return self

    @model_validator(mode="after")
    def _fits_the_kind(self) -> Self:
        keys = {*self.chosen(), *(key for stage in self.stages for key in stage.chosen())}
        keys |= {f"{n}.{key}" for n in ("decoding", "compute") for key in getattr(self, n).chosen()}
        for key, kinds in KINDS_OF_KEYS.items():
            if key in keys and self.kind not in kinds:
                raise ValueError(f"{key} is for kind {' or '.join(kinds)}, not {self.kind}")
        if self.model is None and self.kind in KINDS_OF_KEYS["model"]:
            raise ValueError(f"model is missing; try model: {EXAMPLES[self.architecture]}")
        for stage in self.stages:
            if stage.objective not in (allowed := OBJECTIVES[self.kind]):
                raise ValueError(f"kind {self.kind} needs objective: {' or '.join(allowed)}")
        # Under ZeRO 3 the ranks must call the same modules equally often, and these do not.
        if self.kind != "bart" and self.compute.zero_stage == 3:
            raise ValueError(f"kind {self.kind} needs compute.zero_stage 0, 1 or 2")
        return self

    @property
    def architecture(self) -> str:
        """Of the starting model."""
        return "bert" if self.kind == "bert-extractive" else "bart"

    @property
    def shape(self) -> ExtractorSettings | PointerSettings | None:
        if self.kind == "bart":
            return None
        return self.extractor if self.kind == "bert-extractive" else self.pointer
