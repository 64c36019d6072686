"""The result of an evaluation, as a model's card stores it and the commands print it."""

from collections.abc import Iterable, Mapping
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
    "support": "Support",
    "unflagged": "No truth flag",
    "omissions": "Omissions",
    "degenerate": "Degenerate",
    "sari": "SARI",
    "bertscore": "BERTScore",
    **_ROUGES,
    **{
        f"{key}_{part}": f"{title} {part}"
        for part in ("precision", "recall")
        for key, title in _ROUGES.items()
    },
    "grade": "Corrected grade",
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
    *("support", "unflagged", "omissions", "sari", "bertscore"),
    *(*_ROUGES, "grade", *_GRADES, "words", "novel_2grams", "copied_sentences"),
    *("flags", "unsupported_numbers"),
)
SHARES = ("support", "unflagged", "degenerate", "bertscore")  # These go from 0 to 1.
BY_THE_CHECK = (
    *("support", "unflagged", "omissions", "flags"),
    *(*(f"{kind}_numbers" for kind in _VERDICTS), "unsupported_sentences", "jargon"),
)
CIRCULAR_MARK = "\u2020"


def digits_of(measure: str) -> int:
    """Return how many decimals a table gives a measure."""
    return 3 if measure == "bertscore" else 2 if measure in (*SHARES, "omissions") else 1


def circular_notes(circular: Mapping[str, str], keys: Iterable[str], whose: str = "") -> list[str]:
    """Return a footnote for each reason why some of these measures are circular."""
    titles: dict[str, list[str]] = {}
    for key in filter(circular.__contains__, keys):
        titles.setdefault(circular[key], []).append(TITLES[key])
    return [
        f"{CIRCULAR_MARK} Circular{whose and f' for {whose}'} ({', '.join(each)}): {reason}"
        for reason, each in titles.items()
    ]


class Estimate(BaseModel):
    """A mean and its 95% bootstrap interval. All are None if no document has a value."""

    mean: float | None = None
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        return self.text()

    def text(self, digits: int = 1) -> str:
        if self.mean is None:
            return "-"
        return f"{self.mean:z.{digits}f} ({self.low:z.{digits}f} to {self.high:z.{digits}f})"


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
    degenerate: bool = False  # whether most summaries are
    leaked: list[str] = []  # the ids of the rows that the model was trained on
    circular: dict[str, str] = {}  # for each measure that the check flatters, the reason
    not_checked: list[str] = []  # what was not looked at, as sentences

    @property
    def has_truth(self) -> bool:
        """Whether truth, SARI and BERTScore were measured, which the first release did not do."""
        return "support" in self.metrics

    def degeneracy_note(self) -> str | None:
        if not (share := self.metrics.get("degenerate", Estimate()).mean):
            return None
        some = (
            f"{round(share * self.n)} of {self.n} summaries are degenerate: empty, or mostly marks "
            "or repetition. They have support 0, and their flags are not counted."
        )
        whole = "This system is degenerate, and ranks last whatever its SARI or its grades."
        return f"{whole} {some}" if self.degenerate else some

    def leak_note(self) -> str | None:
        if not self.leaked:
            return None
        return (
            f"Leak: the model was trained on {len(self.leaked)} of these {self.n} rows, such as "
            f"{self.leaked[0]}, so its scores are too good. Score it on other rows."
        )

    def table(self, system: str = "model", keys: Iterable[str] = HEADLINES) -> str:
        """Return a Markdown table of the system, best baseline, source and reference, and notes."""
        name = escaped(system) + " (degenerate)" * self.degenerate
        compared = [(name, self.metrics), *self.baselines.items()]
        if best := self.best_baseline:
            baseline = f"best baseline: {best}", self.baselines[best]
            compared[1:] = [baseline, ("difference", self.differences)]
        texts = {"source": self.source, "reference": self.reference} if self.source else {}
        rows = [[f"n = {self.n}", *(title for title, _ in compared), *texts]]
        for key in (shown := list(filter(self.metrics.__contains__, keys))):
            title, digits = (
                TITLES[key] + f" {CIRCULAR_MARK}" * (key in self.circular),
                digits_of(key),
            )
            estimates = (column.get(key, Estimate()).text(digits) for _, column in compared)
            means = (column.get(key, Estimate()).mean for column in texts.values())
            rows.append(
                [title, *estimates, *("" if x is None else f"{x:.{digits}f}" for x in means)]
            )
        notes = [escaped(self.leak_note() or ""), self.degeneracy_note()]
        notes += [*circular_notes(self.circular, shown), *self.not_checked]
        return "\n\n".join([markdown_table(rows), *filter(None, notes)])
