"""A search's place in its folder: the stages that trials share, and those that each owns."""

from dataclasses import dataclass
from functools import cached_property

from lsum_core.settings import fingerprint
from lsum_core.storage import Location
from lsum_core.training.store import StageStore
from lsum_jobs.pipeline.plan import Plan, make_plan
from lsum_jobs.pipeline.start import open_start
from lsum_jobs.search.space import Space
from lsum_jobs.search.trial_log import Trial, TrialLog


@dataclass(frozen=True)
class Search:
    space: Space
    base: Plan  # The plan of the recipe as it is written.
    out: Location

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

    def remove_losers_weights(self, trial_log: TrialLog) -> None:
        """Free the weights of the trials that have ended and lost. Their curves stay."""
        winner = trial_log.winner()
        for trial in trial_log.in_order():
            if trial.has_ended and trial is not winner:
                for stage in self.folder_of(trial).children():
                    if stage.is_folder():
                        StageStore(stage).delete_weights()
