"""A search's place in its folder: the stages that trials share, and those that each owns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from lsum_core.settings import fingerprint
from lsum_core.storage import Location
from lsum_core.training.job import StageJob
from lsum_core.training.store import StageStore
from lsum_jobs.pipeline import run_folder
from lsum_jobs.pipeline.plan import Plan, make_plan
from lsum_jobs.pipeline.start import open_start
from lsum_jobs.search.space import Space
from lsum_jobs.search.trial_log import Trial, TrialLog


@dataclass(frozen=True)
class Search:
    space: Space
    base: Plan  # The plan of the recipe as it is written.
    out: Location

    @classmethod
    def of(cls, space: Space, base: Plan, out: Location) -> Self:
        """Return the search. A stored one keeps its first trial, which once had other defaults."""
        search = cls(space, base, out)
        if search.folder.is_folder():
            return search
        asked = space.searched_among(space.recipe.search.first)
        for folder in out.children("search-*"):
            if folder.is_folder() and (stored := TrialLog.read(folder)):
                earlier = cls(replace(space, first=stored.trials[1].values), base, out)
                is_as_asked = all(earlier.space.first.get(k) == space.first[k] for k in asked)
                if is_as_asked and earlier.folder == folder:
                    return earlier
        return search

    @cached_property
    def folder(self) -> Location:
        """The search's folder, named by a fingerprint without the budgets, which may grow."""
        dimensions = {
            key: dimension if isinstance(dimension, list) else dimension.model_dump()
            for key, dimension in self.space.dimensions.items()
        }
        address = fingerprint(self.base.jobs[-1].store.folder.name, dimensions, self.space.first)
        return self.out / f"search-{address}"

    def trial_log(self) -> TrialLog:
        first = Trial(number=1, values=self.space.first)
        new = TrialLog(objective=self.space.recipe.search.objective, trials={1: first})
        return TrialLog.read(self.folder) or new

    def folder_of(self, trial: Trial) -> Location:
        return self.folder / f"trial-{trial.number:03}"

    def plan_of(self, trial: Trial) -> Plan:
        recipe, base, start = self.space.recipe_for(trial.values), self.base.recipe, self.base.start
        if (recipe.model, recipe.kind_settings) != (base.model, base.kind_settings):
            start = open_start(recipe, self.base.corpora)
        own = (self.space.shared_stages, self.folder_of(trial))
        return make_plan(recipe, start, self.base.corpora, self.out, own, self.base.scoring)

    def has_trials_left(self) -> bool:
        settings, trial_log = self.space.recipe.search, self.trial_log()
        if settings.hours is not None and trial_log.seconds >= 3600 * settings.hours:
            return False
        ended = sum(trial.has_ended for trial in trial_log.in_order())
        return ended < max(settings.trials, len(trial_log.trials))

    def to_train(self) -> list[StageJob]:
        """Return the stages that are left: for further trials, or to export the winner."""
        if self.has_trials_left():
            shared = self.base.jobs[: self.space.shared_stages]
            return [*replace(self.base, jobs=shared).pending(), *self.base.jobs[len(shared) :]]
        winner = self.trial_log().winner()
        return run_folder.to_train(self.out, self.plan_of(winner)) if winner else []

    def remove_losers_weights(self, trial_log: TrialLog) -> None:
        """Free the weights of the trials that have ended and lost. Their curves stay."""
        winner = trial_log.winner()
        for trial in trial_log.in_order():
            if trial.has_ended and trial is not winner:
                for stage in self.folder_of(trial).children():
                    if stage.is_folder():
                        StageStore(stage).delete_weights()
