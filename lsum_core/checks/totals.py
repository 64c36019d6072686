"""How much of a corpus's summaries its sources do not support, as `lsum check` ends by saying."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import get_args

from lsum_core.checks.flags import UNTRUTHS, CheckResult, Untruth
from lsum_core.markdown import markdown_table
from lsum_core.metrics.intervals import estimate

CAUTION = (
    "A model that is trained on sentences which their sources do not support learns to invent.\n"
    "The check also flags some true sentences and misses some false ones, so read a sample of "
    "the flags."
)


def counts_of(checked: CheckResult) -> Counter[str]:
    untruths = [flag for flag in checked.flags if flag.kind in UNTRUTHS]
    omits = any(flag.kind == "omission" for flag in checked.flags)
    counts = Counter(summaries=1, unflagged=int(not untruths), omitting=int(omits))
    for sentence in (each for each in checked.evidence if each.verdict != "no claim"):
        kinds = {f.kind for f in untruths if f.start < sentence.end and sentence.start < f.end}
        counts.update(["claims", *kinds, *(["flagged"] if kinds else [])])
    return counts


class CorpusTotals:
    def __init__(self) -> None:
        self._summaries: list[Counter[str]] = []
        self._not_checked: dict[str, None] = {}  # This is a set that keeps its order.

    def __len__(self) -> int:
        return len(self._summaries)

    def add(self, counts: Mapping[str, int], not_checked: Iterable[str]) -> None:
        """Add a summary, given what `counts_of` returned for it."""
        self._summaries.append(Counter(counts))
        self._not_checked |= dict.fromkeys(not_checked)

    def report(self) -> str:
        """Return a table of the shares, with what they do and do not show."""
        rows = [
            [f"{len(self):,} summaries", "Count", "Share, % (95% interval)"],
            self._row("Claim sentences flagged as not supported", "flagged", "claims"),
            *(self._row(f"- {kind}", kind, "claims") for kind in get_args(Untruth)),
            self._row("Summaries with no such flag", "unflagged", "summaries"),
            self._row("Summaries with an omission", "omitting", "summaries"),
        ]
        gaps = [f"not checked: {' '.join(self._not_checked)}"] if self._not_checked else []
        return "\n".join([markdown_table(rows), "", *gaps, CAUTION])

    def _row(self, title: str, part: str, whole: str) -> list[str]:
        parts, wholes = ([each[key] for each in self._summaries] for key in (part, whole))
        return [title, f"{sum(parts):,} of {sum(wholes):,}", _percentage(parts, wholes)]


def _percentage(parts: Sequence[int], wholes: Sequence[int]) -> str:
    """Return `sum(parts) / sum(wholes)` with its interval, given a count of each for a summary."""
    if not sum(wholes):
        return "-"
    # One summary's sentences are alike, so whole summaries are resampled. A ratio of sums is the
    # mean of these terms, one for each summary, and varies as that mean does (the delta method).
    share, mean_whole = sum(parts) / sum(wholes), sum(wholes) / len(wholes)
    terms = [share + (p - share * w) / mean_whole for p, w in zip(parts, wholes, strict=True)]
    found = estimate([100 * term for term in terms])
    low, high = (min(max(end or 0, 0), 100) for end in (found.low, found.high))
    return f"{100 * share:.1f} ({low:z.1f} to {high:z.1f})"
