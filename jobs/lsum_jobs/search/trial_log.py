"""A search's trials as readable JSON. A search resumes from this, and not from Tune's pickles."""

from typing import Any, Literal, Self

from pydantic import BaseModel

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

    def score(self, objective: str) -> float | None:
        """Return the best score so far, since a trial's result is its best checkpoint."""
        best = max if objective == "rouge1" else min
        return best((getattr(point, objective) for point in self.curve), default=None)


class TrialLog(BaseModel):
    format: int = FORMAT
    objective: Literal["rouge1", "loss"]
    seconds: float = 0.0  # spent on trials, over all resumes
    trials: dict[int, Trial] = {}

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
        best = max if self.objective == "rouge1" else min
        finished = [trial for trial in self.in_order() if trial.status == "finished"]
        return best(finished, key=lambda trial: trial.score(self.objective) or 0, default=None)
