"""A study's means, their differences from the experts', and the raters' agreement."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from statistics import fmean

from pydantic import BaseModel
from scipy.stats import kendalltau

from lsum_core.evaluation.ratings.filled import Answers
from lsum_core.evaluation.ratings.key import EXPERTS, Key
from lsum_core.evaluation.ratings.questions import QUESTIONS
from lsum_core.metrics.intervals import estimate
from lsum_core.metrics.scores import Estimate

# One question's ratings are kept by system and document, and then by rater.
Ratings = Mapping[tuple[str, str], Mapping[str, int]]


class Mean(Estimate):
    documents: int


class Pair(BaseModel):
    raters: tuple[str, str]
    summaries: int
    tau: float | None


class Agreement(BaseModel):
    mean: float | None  # of the pairs whose tau is defined
    pairs: list[Pair]


class Sheet(BaseModel):
    files: list[str]  # none if it is missing
    rated: int
    partly_rated: int
    unrated: int


class Results(BaseModel):
    synthetic: bool
    means: dict[str, dict[str, Mean]]  # by system and question
    differences: dict[str, dict[str, Mean]]
    agreement: dict[str, Agreement]  # by question
    sheets: dict[str, Sheet]  # by rater


def analyse(key: Key, answers: Mapping[str, Answers], *, synthetic: bool) -> Results:
    ratings = {question: _ratings(key, answers, question) for question in QUESTIONS}
    scores = {s: {q: _by_document(ratings[q], s) for q in QUESTIONS} for s in key.systems}
    return Results(
        synthetic=synthetic,
        means={s: {q: _mean(scores[s][q].values()) for q in QUESTIONS} for s in key.systems},
        differences={
            s: {q: _difference(scores[s][q], scores[EXPERTS][q]) for q in QUESTIONS}
            for s in key.systems
            if s != EXPERTS
        },
        agreement={question: _agreement(ratings[question]) for question in QUESTIONS},
        sheets={rater: _sheet(codes, answers) for rater, codes in key.sheets.items()},
    )


def _ratings(key: Key, answers: Mapping[str, Answers], question: str) -> Ratings:
    """Collect a question's ratings in the key's order, so that row order moves no interval."""
    ratings: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for code, item in key.items.items():
        if code in answers and question in answers[code].ratings:
            ratings[item.system, item.document][item.rater] = answers[code].ratings[question]
    return ratings


def _by_document(ratings: Ratings, system: str) -> dict[str, float]:
    """Return a system's mean by document, the unit to resample: its ratings are correlated."""
    return {name: fmean(given.values()) for (of, name), given in ratings.items() if of == system}


def _mean(values: Iterable[float]) -> Mean:
    values = list(values)
    if len(values) == 1:  # Resampling one value would claim certainty.
        return Mean(mean=round(values[0], 4), documents=1)
    return Mean(**estimate(values).model_dump(), documents=len(values))


def _difference(scores: Mapping[str, float], experts: Mapping[str, float]) -> Mean:
    return _mean(score - experts[name] for name, score in scores.items() if name in experts)


def _agreement(ratings: Ratings) -> Agreement:
    shared = defaultdict(list)
    for given in ratings.values():
        for first, second in combinations(given, 2):
            shared[first, second].append((given[first], given[second]))
    pairs = [
        Pair(raters=raters, summaries=len(both), tau=_tau(both))
        for raters, both in sorted(shared.items())
    ]
    taus = [pair.tau for pair in pairs if pair.tau is not None]
    return Agreement(mean=round(fmean(taus), 4) if taus else None, pairs=pairs)


def _tau(both: Sequence[tuple[int, int]]) -> float | None:
    first, second = zip(*both, strict=True)
    if len(set(first)) == 1 or len(set(second)) == 1:
        return None
    return round(kendalltau(first, second, variant="b").statistic, 4)


def _sheet(codes: Sequence[str], answers: Mapping[str, Answers]) -> Sheet:
    counts = [len(answers[code].ratings) if code in answers else 0 for code in codes]
    rated, unrated = counts.count(len(QUESTIONS)), counts.count(0)
    files = sorted({answers[code].file.name for code in codes if code in answers})
    return Sheet(
        files=files, rated=rated, partly_rated=len(codes) - rated - unrated, unrated=unrated
    )
