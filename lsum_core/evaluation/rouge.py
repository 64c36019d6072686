"""Stemmed ROUGE F1 by rouge-score, from 0 to 100."""

from collections.abc import Sequence
from functools import lru_cache
from types import SimpleNamespace

from nltk.stem.porter import PorterStemmer
from rouge_score.rouge_scorer import RougeScorer
from rouge_score.tokenize import tokenize

from lsum_core.text.sentences import split_sentences

ROUGES = ("rouge1", "rouge2", "rougeLsum")

# rouge-score's own stemmer, with a memory: stemming is most of the cost of ROUGE-1 and ROUGE-2.
_STEMMER = SimpleNamespace(stem=lru_cache(maxsize=1 << 16)(PorterStemmer().stem))


def stemmed_words(text: str) -> list[str]:
    return tokenize(text, _STEMMER)


def rouge(summary: str, reference: str, kinds: Sequence[str] = ROUGES) -> dict[str, float]:
    scorer = RougeScorer(kinds, tokenizer=SimpleNamespace(tokenize=stemmed_words))
    # ROUGE-Lsum takes a line for a sentence.
    scores = scorer.score(*("\n".join(split_sentences(text)) for text in (reference, summary)))
    return {kind: 100.0 * scores[kind].fmeasure for kind in kinds}
