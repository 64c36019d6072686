"""`lsum data stats`: a corpus's size, lengths, vocabulary and readability (Guo et al., Table 3)."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from lsum_core.documents.document import Document
from lsum_core.markdown import markdown_table
from lsum_core.metrics.readability import paper_grades
from lsum_core.text.tokenizer import Tokenizer

SIDES = ("text", "summary")
_WORD = re.compile(r"\w+(?:['\u2019.-]\w+)*")
_ROWS = {
    "count": "Not empty",
    "words": "Words, mean",
    "tokens": "Tokens, mean",
    "most_tokens": "Tokens, most",
    "over_window": "Over the window, %",
    "vocabulary": "Vocabulary",
    "flesch_kincaid": "Flesch-Kincaid",
    "gunning_fog": "Gunning fog",
    "coleman_liau": "Coleman-Liau",
}


@dataclass
class _Tally:
    sums: dict[str, float] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    vocabulary: set[str] = field(default_factory=set)
    most_tokens: int = 0

    def add(self, text: str, tokens: int, window: int) -> None:
        sizes = {
            "words": len(text.split()),
            "tokens": tokens,
            "over_window": 100 * (tokens > window),
        }
        for key, value in (sizes | paper_grades(text)).items():
            self.sums[key] = self.sums.get(key, 0) + value
            self.counts[key] += 1
        self.vocabulary.update(_WORD.findall(text.casefold()))
        self.most_tokens = max(self.most_tokens, tokens)

    def result(self) -> dict[str, float | None]:
        means = {key: round(total / self.counts[key], 2) for key, total in self.sums.items()}
        counts = {
            "count": self.counts["words"],
            "most_tokens": self.most_tokens,
            "vocabulary": len(self.vocabulary),
        }
        return {key: (means | counts).get(key) for key in _ROWS}


def stats(documents: Iterable[Document], tokenizer: Tokenizer, window: int) -> dict[str, Any]:
    tallies, count = {side: _Tally() for side in SIDES}, 0
    for document in documents:
        count += 1
        for side, tally in tallies.items():
            if text := getattr(document, side):
                tally.add(text, len(tokenizer.encode(text)) + tokenizer.special_tokens, window)
    return {"n": count, "window": window} | {side: tallies[side].result() for side in SIDES}


def stats_table(found: Mapping[str, Any]) -> str:
    def cell(value: float | None) -> str:
        return "-" if value is None else f"{value:,}"

    rows = [[label, *(cell(found[side][key]) for side in SIDES)] for key, label in _ROWS.items()]
    return markdown_table([[f"{found['n']:,} documents", "Text", "Summary"], *rows])
