"""Porter's stemmer, as rouge-score uses it. It is cached, since it is most of ROUGE's cost."""

from functools import lru_cache

from nltk.stem.porter import PorterStemmer

stem = lru_cache(maxsize=1 << 16)(PorterStemmer().stem)
