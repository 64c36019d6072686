"""A recipe and its data to the stages' jobs, each at the address that its fingerprint gives."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from lsum_core.evaluation.settings import ScoringModels
from lsum_core.models.settings import DecodingSettings
from lsum_core.objectives.objective import Objective
from lsum_core.settings import fingerprint
from lsum_core.storage import Location
from lsum_core.summarizers.kinds.base import Start
from lsum_core.text.window import InputSettings
from lsum_core.training.dataset import PREPROCESSING_VERSION
from lsum_core.training.job import StageJob
from lsum_core.training.store import StageStore
from lsum_jobs.data.corpus import Corpus
from lsum_jobs.pipeline.start import copy_of_start
from lsum_jobs.recipes.schema import Recipe, Stage


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    start: Start
    corpora: Mapping[str, Corpus]  # They are keyed by the stages' names.
    jobs: tuple[StageJob, ...]
    scoring: ScoringModels

    @property
    def model_name(self) -> str:
        """The exported model's name, which differs for any two whose summaries could."""
        last = self.jobs[-1]
        scored = last.settings.validation.decoded
        version = fingerprint(last.store.folder.name, last.decoding.chosen(), scored)
        return f"{self.recipe.name}-{version[:8]}"

    def pending(self) -> list[StageJob]:
        """Return the stages still to train, which are those after the last finished one."""
        finished = [index for index, job in enumerate(self.jobs, 1) if job.store.finished()]
        return list(self.jobs[max(finished, default=0) :])


def make_plan(
    recipe: Recipe,
    start: Start,
    corpora: Mapping[str, Corpus],
    store: Location,
    own: tuple[int, Location] | None = None,
    scoring: ScoringModels | None = None,
) -> Plan:
    """Plan the stages.

    For a trial, `own` is its first searched stage and the folder for those, and `scoring` has the
    models as the search's driver named them.
    """
    scoring = scoring or recipe.evaluation.models()
    shared, folder = own or (len(recipe.stages), store)
    homes = [store / "stages" if index < shared else folder for index in range(len(recipe.stages))]
    jobs = tuple(_jobs(recipe, start, corpora, store, homes, scoring))
    return Plan(recipe, start, corpora, jobs, scoring)


def _jobs(
    recipe: Recipe,
    start: Start,
    corpora: Mapping[str, Corpus],
    store: Location,
    homes: list[Location],
    scoring: ScoringModels,
) -> Iterator[StageJob]:
    decoding = _decoding(recipe, start)
    address, previous = start.digest, None
    if recipe.kind_settings:
        address = fingerprint(address, recipe.kind, recipe.kind_settings.chosen())
    for stage, home in zip(recipe.stages, homes, strict=True):
        corpus = corpora[stage.name]
        objective = _objective(recipe, stage, start, scoring.entailment)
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
        if stage.method == "sentences":
            cache = fingerprint(cache, stage.method, scoring.entailment)
        if stage.augment:
            cache = fingerprint(cache, stage.augment.digest())
        # Decoding and the scoring models shape a stage only where they choose its checkpoint.
        goal = stage.validation.goal
        decodes, models = goal.needs_summaries, scoring.needed_for(goal.measures)
        if stage.method == "sentences":  # Its pairs and its rewrites are verified.
            models = replace(models, entailment=scoring.entailment)
        settings = stage.chosen(without={"name", "data", "augment"})
        if not decodes:
            settings["validation"] = stage.validation.chosen(without={"decoded"})
        address = fingerprint(address, cache, recipe.seed, settings, decodes and decoding.chosen())
        if models.names:
            address = fingerprint(address, models.names)
        job = StageJob(
            name=stage.name,
            settings=stage,
            steps=stage.planned_steps(corpus.rows),
            seed=recipe.seed,
            objective=objective,
            decoding=decoding,
            training_cache=store / "cache" / cache,
            validation_documents=corpus.validation,
            model=(copy_of_start(start, store) or start).uri,
            previous=previous,
            store=StageStore(home / f"{stage.name}-{address}"),
            kind=recipe.model_kind,
            kind_settings=recipe.kind_settings,
            scoring=models,
            most_written=start.most_written,
        )
        previous = job.store
        yield job


def _objective(recipe: Recipe, stage: Stage, start: Start, entailment: str | None) -> Objective:
    window = InputSettings(
        max_tokens=min(recipe.input.max_tokens, start.positions),
        select=recipe.input.select,
        overflow=recipe.input.overflow,
        sentence_markers=stage.extractive_weight > 0,
    )
    kind = recipe.model_kind
    return kind.objective(kind.tokenizer(start), stage, window, start.most_written, entailment)


def _decoding(recipe: Recipe, start: Start) -> DecodingSettings:
    """Return the recipe's decoding settings, as far as the model can follow them."""
    special = recipe.model_kind.tokenizer(start).special_tokens
    decoding, most = recipe.decoding, start.most_written - special
    if not recipe.model_kind.has_guard:
        decoding = decoding.model_copy(update={"guard": False})
    if decoding.words and recipe.stages[-1].method == "whole":
        decoding = decoding.with_lengths_for_words(most, start.name)
    return decoding.within(most)
