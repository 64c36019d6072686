"""The result of an evaluation, as a model's card stores it and the commands print it."""

from pydantic import BaseModel

from lsum_core.markdown import markdown_table

TITLES = {
    "rouge1": "ROUGE-1",
    "rouge2": "ROUGE-2",
    "rougeLsum": "ROUGE-Lsum",
    "flesch_kincaid": "Flesch-Kincaid",
    "gunning_fog": "Gunning fog",
    "coleman_liau": "Coleman-Liau",
}


class Estimate(BaseModel):
    """A mean and its 95% bootstrap interval. All are None if no document has a value."""

    mean: float | None = None
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        return "-" if self.mean is None else f"{self.mean:.1f} ({self.low:.1f} to {self.high:.1f})"


class Scores(BaseModel):
    n: int
    metrics: dict[str, Estimate]
    baselines: dict[str, dict[str, Estimate]]

    def table(self, system: str = "model") -> str:
        columns = {system: self.metrics} | self.baselines
        rows = [[f"n = {self.n}", *columns]]
        rows += [
            [TITLES[key], *(str(scores[key]) for scores in columns.values())] for key in TITLES
        ]
        return markdown_table(rows)
