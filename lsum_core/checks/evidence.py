"""The source's sentences that each sentence of a summary draws on."""

import re
from collections import Counter, defaultdict

from lsum_core.checks.flags import Evidence
from lsum_core.checks.words import commonness, plain
from lsum_core.text.headings import role_of
from lsum_core.text.sentences import ParsedText, sentence_spans
from lsum_core.text.span import Span
from lsum_core.text.stemming import stem

MOST_SENTENCES = 3
MOST_COMPARED = 500  # sentences that have a word. One that is in more tells little.
# Shares of a sentence's weight: what its evidence must cover, and each further sentence add.
ENOUGH, WORTH_ADDING = 0.35, 0.12
FEWEST_WORDS = 5  # of a claim. Shorter lines are headings.

_TERM = re.compile(r"[^\W\d_]{2,40}|\d+(?:\.\d+)?")
_COMMONEST = 5.9  # "the", "of", "were"
# Lay summaries and abstracts have different words for these.
_SAME = {
    stem(word): stem(words[0])
    for words in map(
        str.split,
        (
            "study trial rct",
            "people participant patient person individual adult",
            "baby infant neonate newborn",
            "child children paediatric pediatric",
            "death mortality die died dying",
            "side adverse harm unwanted",
            "drug medicine medication",
            "treatment therapy intervention",
            "found find identified",
            "reduce lower decrease fewer less",
            "increase higher greater",
            "effect efficacy effectiveness",
            "quality certainty",
            "assess evaluate investigate examine determine",
            "placebo dummy sham",
            "surgery surgical operation",
            "bleeding haemorrhage hemorrhage",
        ),
    )
    for word in words
}


class SourceSentences:
    def __init__(self, source: ParsedText) -> None:
        self._spans = [span for span in source.spans if not role_of(span.of(source.text))]
        self._terms = [_terms(span.of(source.text)) for span in self._spans]
        self._having: dict[str, list[int]] = defaultdict(list)
        for number, terms in enumerate(self._terms):
            for term in terms:
                self._having[term].append(number)

    def find(self, summary: str) -> list[Evidence]:
        """Return the evidence for each sentence of the summary."""
        spans = sentence_spans(summary)
        return [Evidence(start, end, self._cover(summary[start:end])) for start, end in spans]

    def _cover(self, sentence: str) -> list[Span]:
        """Greedily, the sentences that hold the most of its words, rare ones counting more."""
        left = _terms(sentence)
        total, chosen = sum(left.values()), list[Span]()
        while len(chosen) < MOST_SENTENCES:
            gains: Counter[int] = Counter()
            for term, weight in left.items():
                for number in self._having.get(term, [])[:MOST_COMPARED]:
                    gains[number] += weight
            # Among equals, the shortest says least besides.
            best = max(gains, key=lambda n: (gains[n], -len(self._terms[n])), default=None)
            if best is None or gains[best] < total * (WORTH_ADDING if chosen else 0):
                break
            chosen.append(self._spans[best])
            left = {term: weight for term, weight in left.items() if term not in self._terms[best]}
        return chosen if total - sum(left.values()) >= ENOUGH * total else []


def _terms(sentence: str) -> dict[str, int]:
    """Each with its weight."""
    terms = {}
    for word in _TERM.findall(plain(sentence).lower()):
        if word[0].isdigit():
            terms[word] = 20
        elif (common := commonness(word)) < _COMMONEST:
            root = stem(word.replace("iz", "is"))
            terms[_SAME.get(root, root)] = round(10 * (6.5 - max(common, 2.5)))
    return terms


def is_claim(sentence: str) -> bool:
    """Return whether a sentence states something, unlike a heading or a question."""
    is_long = len(sentence.split()) >= FEWEST_WORDS
    return is_long and not sentence.endswith(("?", ":")) and bool(_terms(sentence))
