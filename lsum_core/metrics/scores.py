"""The result of an evaluation, as a model's card stores it and the commands print it."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel

from lsum_core.markdown import escaped, markdown_table

_ROUGES = {"rouge1": "ROUGE-1", "rouge2": "ROUGE-2", "rougeL": "ROUGE-L", "rougeLsum": "ROUGE-Lsum"}
_GRADES = {
    "flesch_kincaid": "Flesch-Kincaid",
    "gunning_fog": "Gunning fog",
    "coleman_liau": "Coleman-Liau",
}
_VERDICTS = ("unsupported", "misplaced", "supported")
TITLES = {
    **_ROUGES,
    **{
        f"{key}_{part}": f"{title} {part}"
        for part in ("precision", "recall")
        for key, title in _ROUGES.items()
    },
    **_GRADES,
    "words": "Words",
    **{f"novel_{n}grams": f"New {n}-grams, %" for n in (1, 2, 3)},
    "copied_sentences": "Copied sentences, %",
    "flags": "Flags",
    **{f"{kind}_numbers": f"{kind.title()} numbers" for kind in _VERDICTS},
    "unsupported_sentences": "Unsupported sentences",
    "jargon": "Jargon flags",
}
HEADLINES = (
    *(*_ROUGES, *_GRADES, "words", "novel_2grams", "copied_sentences"),
    *("flags", "unsupported_numbers"),
)


class Estimate(BaseModel):
    """A mean and its 95% bootstrap interval. All are None if no document has a value."""

    mean: float | None = None
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        if self.mean is None:
            return "-"
        return f"{self.mean:z.1f} ({self.low:z.1f} to {self.high:z.1f})"


class Scores(BaseModel):
    n: int
    metrics: dict[str, Estimate]
    baselines: dict[str, dict[str, Estimate]]
    best_baseline: str | None = None  # by ROUGE-1
    differences: dict[str, Estimate] = {}  # the system less that baseline, document by document
    source: dict[str, Estimate] = {}
    reference: dict[str, Estimate] = {}
    libraries: dict[str, str] = {}
    settings: dict[str, Any] = {}

    def table(self, system: str = "model", keys: Iterable[str] = HEADLINES) -> str:
        """Return a Markdown table of the system, best baseline, source and reference."""
        compared = [(escaped(system), self.metrics), *self.baselines.items()]
        if best := self.best_baseline:
            baseline = f"best baseline: {best}", self.baselines[best]
            compared[1:] = [baseline, ("difference", self.differences)]
        texts = {"source": self.source, "reference": self.reference} if self.source else {}
        rows = [[f"n = {self.n}", *(title for title, _ in compared), *texts]]
        for key in filter(self.metrics.__contains__, keys):
            estimates = (str(column.get(key, Estimate())) for _, column in compared)
            means = (column.get(key, Estimate()).mean for column in texts.values())
            rows.append(
                [TITLES[key], *estimates, *("" if x is None else f"{x:.1f}" for x in means)]
            )
        return markdown_table(rows)
