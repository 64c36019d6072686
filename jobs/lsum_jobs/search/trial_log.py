"""A search's trials as readable JSON. A search resumes from this, and not from Tune's pickles."""

from typing import Any, Literal, Self

from pydantic import BaseModel

from lsum_core.metrics.goal import Goal, GoalText
from lsum_core.storage import FORMAT, Location, require_format
from lsum_core.training.state import Validation

TRIALS_FILE = "trials.json"

# ASHA ends a "stopped" trial. A "failed" one is not its values' fault, so a resume tries it again.
Status = Literal["unfinished", "finished", "stopped", "diverged", "failed"]


class Trial(BaseModel):
    number: int
    values: dict[str, Any]
    status: Status = "unfinished"
    curve: list[Validation] = []  # the last stage's validations, after its first update
    note: str = ""

    @property
    def has_ended(self) -> bool:
        return self.status in ("finished", "stopped", "diverged")

    def chosen(self, goal: Goal) -> Validation | None:
        """Return the best checkpoint so far, which is the trial's result."""
        return max(self.curve, key=lambda point: goal.rank(point.measures), default=None)

    def best(self, goal: Goal) -> dict[str, float]:
        return point.measures if (point := self.chosen(goal)) else {}

    def score(self, objective: str) -> float | None:
        """Return the best checkpoint's value of the measure that `objective` improves."""
        goal = Goal.parse(objective)
        return self.best(goal).get(goal.objective)


def standing_of(goal: Goal, measures: dict[str, float]) -> str:
    """Return why a trial with these measures ranks below others whatever its score, if it does."""
    rank = goal.rank(measures)
    if not rank.is_prose:
        return "degenerate"
    return "misses a constraint" if measures and rank.nearness else ""


class TrialLog(BaseModel):
    format: int = FORMAT
    objective: GoalText
    seconds: float = 0.0  # spent on trials, over all resumes
    trials: dict[int, Trial] = {}

    @property
    def goal(self) -> Goal:
        return Goal.parse(self.objective)

    @classmethod
    def read(cls, folder: Location) -> Self | None:
        if not (folder / TRIALS_FILE).is_file():
            return None
        stored = (folder / TRIALS_FILE).read_json()
        require_format(stored, folder / TRIALS_FILE, FORMAT)
        return cls.model_validate(stored)

    def write(self, folder: Location) -> None:
        (folder / TRIALS_FILE).write_json(self.model_dump(mode="json"))

    def in_order(self) -> list[Trial]:
        return [self.trials[number] for number in sorted(self.trials)]

    def winner(self) -> Trial | None:
        goal = self.goal
        finished = [trial for trial in self.in_order() if trial.status == "finished"]
        return max(finished, key=lambda trial: goal.rank(trial.best(goal)), default=None)
