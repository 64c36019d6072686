"""What chooses a checkpoint or a trial: one measure to improve, and limits on others."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

from pydantic import BeforeValidator

from lsum_core.metrics.degeneracy import MOST_DEGENERATE
from lsum_core.metrics.scores import BY_THE_CHECK, SHARES, TITLES, digits_of

HIGHER_IS_BETTER = (
    *("support", "unflagged", "sari", "bertscore"),
    *("rouge1", "rouge2", "rougeL", "rougeLsum"),
)
LOWER_IS_BETTER = ("loss", "omissions", "grade", "copied_sentences")
CHOOSABLE = (*HIGHER_IS_BETTER, *LOWER_IS_BETTER)
# These measures go from 0 to the value here.
_TOPS = dict.fromkeys((*HIGHER_IS_BETTER, "copied_sentences"), 100) | dict.fromkeys(SHARES, 1)
_TOPS["omissions"] = 3  # the main conclusion, the harms and the certainty

_HOW = "write a measure, and any constraints, as in 'sari with support >= 0.9 and omissions <= 1'"
_CONSTRAINT = re.compile(r"(\w+) ?([<>]=) ?(-?(?:\d+\.?\d*|\.\d+)(?:e[-+]\d+)?)")


def title_of(measure: str) -> str:
    return TITLES.get(measure, measure)


def figure(measure: str, value: float) -> str:
    """Return a measure's value with enough digits to tell close checkpoints apart."""
    return f"{value:.{3 if measure == 'loss' else max(2, digits_of(measure))}f}"


def describe(measure: str, value: float | None) -> str:
    """Return a goal's measure and its value, which is circular if the check gave it."""
    text = f"{title_of(measure)} {'-' if value is None else figure(measure, value)}"
    return f"{text} (circular)" if measure in BY_THE_CHECK else text


@dataclass(frozen=True)
class Constraint:
    measure: str
    is_floor: bool
    limit: float

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (found := _CONSTRAINT.fullmatch(text)):
            raise ValueError(f"{text!r} is not a constraint; {_HOW}")
        measure, limit = _known(found[1]), float(found[3])
        if (top := _TOPS.get(measure)) and not 0 <= limit <= top:
            raise ValueError(f"{measure} goes from 0 to {top}, so its limit cannot be {found[3]}")
        return cls(measure, found[2] == ">=", limit)

    def __str__(self) -> str:
        return f"{self.measure} {'>=' if self.is_floor else '<='} {self.limit:g}"

    def shortfall(self, measures: Mapping[str, float]) -> float:
        """Return how far the limit is missed, as a share of the measure's range or of the limit."""
        if self.measure not in measures:
            return 1.0
        missed = (self.limit - measures[self.measure]) * (1 if self.is_floor else -1)
        # A mean that equals the limit may differ from it in its last bits.
        return max(0.0, round(missed / _TOPS.get(self.measure, max(abs(self.limit), 1)), 9))


class Rank(NamedTuple):
    """A candidate's standing. The greater of two wins, and each field only breaks ties."""

    is_prose: bool
    nearness: float  # 0 if all constraints are met, and otherwise minus their total shortfall
    gain: float  # the objective, negated if lower is better


@dataclass(frozen=True)
class Goal:
    objective: str
    constraints: tuple[Constraint, ...] = ()

    @classmethod
    def parse(cls, text: object) -> Self:
        """Read a goal as recipes write it, or raise a `ValueError` that says how to."""
        if not isinstance(text, str):
            raise ValueError(_HOW)
        objective, has_limits, limits = " ".join(text.split()).partition(" with ")
        constraints = map(Constraint.parse, limits.split(" and ") if has_limits else ())
        return cls(_known(objective), tuple(constraints))

    def __str__(self) -> str:
        limits = " and ".join(map(str, self.constraints))
        return f"{self.objective} with {limits}" if limits else self.objective

    @property
    def measures(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([self.objective, *(each.measure for each in self.constraints)]))

    @property
    def needs_summaries(self) -> bool:
        return self.measures != ("loss",)

    @property
    def is_maximised(self) -> bool:
        return self.objective in HIGHER_IS_BETTER

    def rank(self, measures: Mapping[str, float]) -> Rank:
        sign = 1 if self.is_maximised else -1
        return Rank(
            measures.get("degenerate", 0) <= MOST_DEGENERATE,
            -sum(each.shortfall(measures) for each in self.constraints),
            sign * measures.get(self.objective, -sign * math.inf),
        )

    def warning(self, measures: Mapping[str, float], candidate: str, chosen: str) -> str | None:
        """Say how the best `candidate`, which is called `chosen`, falls short, if it does."""
        if not (rank := self.rank(measures)).is_prose:
            return f"Every {candidate} is degenerate, so {chosen} is chosen but is of no use."
        if not rank.nearness:
            return None
        missed = (each.measure for each in self.constraints if each.shortfall(measures))
        has = (describe(key, measures.get(key)) for key in missed)
        return (
            f"No {candidate} meets {' and '.join(map(str, self.constraints))}. The nearest is "
            f"chosen: {chosen}, with {' and '.join(has)}."
        )


def _known(measure: str) -> str:
    if measure not in CHOOSABLE:
        raise ValueError(f"{measure!r} is not one of {', '.join(CHOOSABLE)}; {_HOW}")
    return measure


# A setting holds a goal as text in one spelling, which is what fingerprints and trial logs store.
GoalText = Annotated[str, BeforeValidator(lambda text: str(Goal.parse(text)))]
