"""lsum's library: `load` a model, `read` documents, and `check` a summary. It never imports Ray."""

import logging
import warnings
from importlib import import_module
from typing import TYPE_CHECKING

from lsum_core.errors import Failure, UserError

__all__ = ["CheckResult", "Document", "Failure", "Summarizer", "Summary", "UserError"]
__all__ += ["Repaired", "check", "load", "read", "repair"]

logging.getLogger(__name__).addHandler(logging.NullHandler())

if TYPE_CHECKING:
    from lsum_core.api import (
        CheckResult,
        Document,
        Repaired,
        Summarizer,
        Summary,
        check,
        load,
        read,
        repair,
    )
else:

    def __getattr__(name: str) -> object:
        """Import the API on first use, since every module of the core imports this one first."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        # tqdm would print this as it is imported in a notebook, though the API shows no bars.
        warnings.filterwarnings("ignore", "IProgress not found")
        return getattr(import_module("lsum_core.api"), name)
