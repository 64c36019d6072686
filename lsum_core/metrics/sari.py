"""SARI (Xu et al., 2016), from 0 to 100: how well a text adds, keeps and deletes n-grams.

It is what EASSE's `corpus_sari` gives for one document: lower case, the 13a tokenizer, and F1 for
deletions too. Hugging Face's variant gives full marks for deletion to a copy of the source.
"""

from collections import Counter
from collections.abc import Hashable
from statistics import fmean

from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

from lsum_core.metrics.ngrams import ngrams

LONGEST_NGRAM = 4

_TOKENIZER = Tokenizer13a()


def sari(summary: str, source: str, reference: str) -> float:
    texts = [_TOKENIZER(text.lower()).split() for text in (summary, source, reference)]
    scores = []
    for n in range(1, LONGEST_NGRAM + 1):
        written, original, wanted = (Counter[Hashable](ngrams(words, n)) for words in texts)
        # An added n-gram counts once, however often it occurs.
        added = (Counter(each.keys() - original.keys()) for each in (written, wanted))
        scores += [
            _f1(*added),
            _f1(original & written, original & wanted),
            _f1(original - written, original - wanted),
        ]
    return 100 * fmean(scores)


def _f1(done: Counter[Hashable], wanted: Counter[Hashable]) -> float:
    return 2 * (done & wanted).total() / max(1, done.total() + wanted.total())
