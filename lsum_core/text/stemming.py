"""Porter's stemmer, as rouge-score uses it. It is cached, since it is most of ROUGE's cost."""

import sys
from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from types import ModuleType


def _porter() -> ModuleType:
    """Import NLTK's stemmer alone. Its packages would load SciPy's statistics, in over a second.

    Empty packages stand in for them, and are removed again, so a later `import nltk` gets it whole.
    """
    known = set(sys.modules)
    try:
        for package in ("nltk", "nltk.stem"):
            if package not in known and (spec := find_spec(package)):
                sys.modules[package] = module_from_spec(spec)
        return import_module("nltk.stem.porter")
    finally:
        for name in sys.modules.keys() - known:
            if name.partition(".")[0] == "nltk":
                del sys.modules[name]


stem = lru_cache(maxsize=1 << 16)(_porter().PorterStemmer().stem)
