"""rouge-score's stemmed ROUGE, from 0 to 100.

Its tokenizer is used, and not its scorer, which is slow both to import and to find subsequences.
"""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from rapidfuzz.distance import LCSseq
from rouge_score.scoring import Score, fmeasure
from rouge_score.tokenize import tokenize

from lsum_core.metrics.lcs import Words, union_hits
from lsum_core.metrics.ngrams import ngrams
from lsum_core.text import stemming
from lsum_core.text.sentences import split_sentences

ROUGES = ("rouge1", "rouge2", "rougeL", "rougeLsum")


def stemmed_words(text: str) -> list[str]:
    return tokenize(text, stemming)


def rouge(summary: str, reference: str, kinds: Sequence[str] = ROUGES) -> dict[str, float]:
    """Return the F1 of each kind of ROUGE."""
    texts = split_sentences(summary), split_sentences(reference)
    return {kind: 100.0 * score.fmeasure for kind, score in rouge_scores(*texts, kinds).items()}


def rouge_measures(summary: str, reference: str) -> dict[str, float]:
    """Return the F1, precision and recall of every kind of ROUGE."""
    measures = {}
    for kind, score in rouge_scores(split_sentences(summary), split_sentences(reference)).items():
        measures[kind] = 100.0 * score.fmeasure
        measures[f"{kind}_precision"] = 100.0 * score.precision
        measures[f"{kind}_recall"] = 100.0 * score.recall
    return measures


def rouge_scores(
    summary: Sequence[str], reference: Sequence[str], kinds: Sequence[str] = ROUGES
) -> dict[str, Score]:
    """Return what rouge-score gives for these sentences, if each is on a line of its own."""
    sentences = list(map(_sentence_words, summary)), list(map(_sentence_words, reference))
    written, wanted = ([word for sentence in text for word in sentence] for text in sentences)
    scores = {}
    for kind in kinds:
        if kind in ("rougeL", "rougeLsum"):
            hits = _lcs_length(written, wanted) if kind == "rougeL" else union_hits(*sentences)
            sizes = len(written), len(wanted)
        else:
            ours, theirs = (Counter(ngrams(each, int(kind[-1]))) for each in (written, wanted))
            hits, sizes = (ours & theirs).total(), (ours.total(), theirs.total())
        precision, recall = (hits / max(1, size) for size in sizes)
        scores[kind] = Score(precision, recall, fmeasure(precision, recall))
    return scores


@lru_cache(maxsize=1 << 12)  # The baselines of a document share their sentences.
def _sentence_words(sentence: str) -> Words:
    return tuple(stemmed_words(sentence))


def _lcs_length(first: Sequence[str], second: Sequence[str]) -> int:
    # rapidfuzz would compare words by their hashes.
    codes = {word: code for code, word in enumerate(dict.fromkeys(first), 1)}
    return LCSseq.similarity(*([codes.get(word, 0) for word in each] for each in (first, second)))
