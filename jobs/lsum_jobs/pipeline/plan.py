"""A recipe and its data to the stages' jobs, each at the address that its fingerprint gives."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from lsum_core.errors import UserError
from lsum_core.models.settings import OPENING_TOKENS, TOKEN_BUDGET_PER_WORD, DecodingSettings
from lsum_core.objectives.bart import Denoise, Objective, Summarize
from lsum_core.objectives.baselines import Extract, Point
from lsum_core.settings import fingerprint
from lsum_core.storage import Location
from lsum_core.text.window import InputSettings
from lsum_core.training.dataset import PREPROCESSING_VERSION
from lsum_core.training.job import StageJob
from lsum_core.training.store import StageStore
from lsum_jobs.data.corpus import Corpus
from lsum_jobs.pipeline.start import Start, Untrained, copy_of_start
from lsum_jobs.recipes.schema import Recipe, Stage


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    start: Start
    corpora: Mapping[str, Corpus]  # by stage
    jobs: tuple[StageJob, ...]

    @property
    def model_name(self) -> str:
        """It differs for any two models whose summaries could."""
        last = self.jobs[-1]
        scored = last.settings.validation.decoded
        version = fingerprint(last.store.folder.name, last.decoding.chosen(), scored)
        return f"{self.recipe.name}-{version[:8]}"

    def pending(self) -> list[StageJob]:
        """The stages after the last finished one, whose output is all that they need."""
        finished = [index for index, job in enumerate(self.jobs, 1) if job.store.finished()]
        return list(self.jobs[max(finished, default=0) :])


def make_plan(
    recipe: Recipe,
    start: Start,
    corpora: Mapping[str, Corpus],
    store: Location,
    own: tuple[int, Location] | None = None,
) -> Plan:
    """A trial has its `own` folder for the stages from some index on, so no two trials collide."""
    shared, folder = own or (len(recipe.stages), store)
    homes = [store / "stages" if index < shared else folder for index in range(len(recipe.stages))]
    return Plan(recipe, start, corpora, tuple(_jobs(recipe, start, corpora, store, homes)))


def _jobs(
    recipe: Recipe,
    start: Start,
    corpora: Mapping[str, Corpus],
    store: Location,
    homes: list[Location],
) -> Iterator[StageJob]:
    decoding = _within_model(recipe.decoding, start)
    if recipe.kind != "bart":
        decoding = decoding.model_copy(update={"guard": False})
    address, previous = start.digest, None
    if recipe.shape:
        address = fingerprint(address, recipe.kind, recipe.shape.chosen())
    for stage, home in zip(recipe.stages, homes, strict=True):
        corpus = corpora[stage.name]
        objective = _objective(recipe, stage, start)
        cache = fingerprint(
            PREPROCESSING_VERSION,
            start.digest,
            corpus.digest,
            stage.objective,
            objective.input.chosen(),
            stage.max_target_tokens,
        )
        if stage.controls:
            cache = fingerprint(cache, "controls")
        if stage.augment:
            cache = fingerprint(cache, stage.augment.digest())
        # Decoding shapes a stage only where it chooses the checkpoint.
        by_rouge = stage.validation.best == "rouge1"
        settings = stage.chosen(without={"name", "data", "augment"})
        if not by_rouge:
            settings["validation"] = stage.validation.chosen(without={"decoded"})
        address = fingerprint(address, cache, recipe.seed, settings, by_rouge and decoding.chosen())
        job = StageJob(
            name=stage.name,
            settings=stage,
            steps=stage.total_steps(corpus.rows),
            seed=recipe.seed,
            objective=objective,
            decoding=decoding,
            training_cache=store / "cache" / cache,
            validation_documents=corpus.validation,
            model=(copy_of_start(start, store) or start).uri,
            previous=previous,
            store=StageStore(home / f"{stage.name}-{address}"),
            shape=recipe.shape,
        )
        previous = job.store
        yield job


def _objective(recipe: Recipe, stage: Stage, start: Start) -> Objective:
    window = InputSettings(
        max_tokens=min(recipe.input.max_tokens, start.positions),
        select=recipe.input.select,
        overflow=recipe.input.overflow if recipe.kind == "bart" else "truncate",
        sentence_markers=stage.extractive_weight > 0,
    )
    longest = min(stage.max_target_tokens, start.positions)
    if isinstance(start, Untrained):
        return Point(start.words, window, longest)
    if stage.objective == "extract":
        return Extract(start.wordpieces, window)
    if stage.objective == "denoise":
        return Denoise(start.tokenizer, window, stage.noise)
    return Summarize(start.tokenizer, window, longest, stage.controls)


def _within_model(decoding: DecodingSettings, start: Start) -> DecodingSettings:
    most = start.positions - OPENING_TOKENS
    if decoding.words:  # as with --words, the targets' lengths give way
        if decoding.words > (most_words := int(most / TOKEN_BUDGET_PER_WORD)):
            raise UserError(f"decoding.words can be at most {most_words} with {start.name}.")
        decoding = decoding.with_lengths(0, most)
    lengths = decoding.model_dump(include={"min_tokens", "max_tokens"}, exclude_none=True)
    return decoding.model_copy(update={key: min(value, most) for key, value in lengths.items()})
