"""The source's sentences that each sentence of a summary draws on."""

import re
from collections import Counter, defaultdict

from lsum_core.checks.flags import Evidence
from lsum_core.checks.words import commonness, unify_marks
from lsum_core.text.headings import SHORTEST_SENTENCE, role_of
from lsum_core.text.sentences import ParsedText, sentence_spans
from lsum_core.text.span import Span
from lsum_core.text.stemming import stem

MOST_SENTENCES = 3  # in the evidence for one sentence
MOST_COMPARED = 500  # sentences for each word, since a word that is in more tells little
LEAST_COVERAGE = 0.35  # The evidence must cover this share of a sentence's weight.
LEAST_GAIN = 0.12  # Each sentence of evidence after the first must add this share.

_TERM = re.compile(r"[^\W\d_]{2,40}|\d+(?:\.\d+)?")
_STOP_WORD_ZIPF = 5.9  # Words as common as "the", "of" and "were" have no weight.
_NUMBER_WEIGHT = 20  # A word weighs from 6 to 40, and more the rarer it is.
_WEIGHTLESS_ZIPF, _HEAVIEST_ZIPF = 6.5, 2.5
# Lay summaries and abstracts have different words for these.
_SYNONYMS = {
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
    """A source's sentences, indexed by their words."""

    def __init__(self, source: ParsedText) -> None:
        self._spans = [span for span in source.spans if not role_of(span.of(source.text))]
        self._terms = [_terms(span.of(source.text)) for span in self._spans]
        self._sentences_with: dict[str, list[int]] = defaultdict(list)
        for number, terms in enumerate(self._terms):
            for term in terms:
                self._sentences_with[term].append(number)

    def find(self, summary: str) -> list[Evidence]:
        """Return the evidence for each sentence of the summary."""
        spans = sentence_spans(summary)
        return [Evidence(start, end, self._cover(summary[start:end])) for start, end in spans]

    def _cover(self, sentence: str) -> list[Span]:
        """Greedily choose the source's sentences that cover the most of this sentence's weight."""
        left = _terms(sentence)
        total, chosen = sum(left.values()), list[Span]()
        while len(chosen) < MOST_SENTENCES:
            gains: Counter[int] = Counter()
            for term, weight in left.items():
                for number in self._sentences_with.get(term, [])[:MOST_COMPARED]:
                    gains[number] += weight
            # A tie goes to the shortest sentence, which says least about other things.
            best = max(gains, key=lambda n: (gains[n], -len(self._terms[n])), default=None)
            if best is None or gains[best] < total * (LEAST_GAIN if chosen else 0):
                break
            chosen.append(self._spans[best])
            left = {term: weight for term, weight in left.items() if term not in self._terms[best]}
        return chosen if total - sum(left.values()) >= LEAST_COVERAGE * total else []


def _terms(sentence: str) -> dict[str, int]:
    """Return the numbers and the word stems of a sentence, each with its weight."""
    terms = {}
    for word in _TERM.findall(unify_marks(sentence).lower()):
        if word[0].isdigit():
            terms[word] = _NUMBER_WEIGHT
        elif (common := commonness(word)) < _STOP_WORD_ZIPF:
            root = stem(word.replace("iz", "is"))
            rarity = _WEIGHTLESS_ZIPF - max(common, _HEAVIEST_ZIPF)
            terms[_SYNONYMS.get(root, root)] = round(10 * rarity)
    return terms


def is_claim(sentence: str) -> bool:
    """Return whether a sentence states something, unlike a heading or a question."""
    is_long = len(sentence.split()) >= SHORTEST_SENTENCE
    return is_long and not sentence.endswith(("?", ":")) and bool(_terms(sentence))
