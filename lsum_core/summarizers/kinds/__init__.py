"""The table of model kinds. To add one, subclass `ModelKind` and list it here."""

from dataclasses import replace

from lsum_core.errors import UserError
from lsum_core.models.folder import ModelFolder, open_model
from lsum_core.models.hub import Accepted
from lsum_core.summarizers.kinds.bart import Bart
from lsum_core.summarizers.kinds.base import ModelKind, SummarizingKind
from lsum_core.summarizers.kinds.baselines import BertExtractive, Pointer
from lsum_core.summarizers.kinds.extract import Extract
from lsum_core.summarizers.kinds.verifier import Verifier

KINDS: dict[str, ModelKind] = {
    kind.name: kind for kind in (Bart(), BertExtractive(), Pointer(), Verifier())
}


def open_summarizing_model(model: str) -> ModelFolder:
    """Open a model that lsum trained, or a plain checkpoint whose `model_type` names a kind."""
    return open_model(model, replace(summarizing_checkpoints(), or_trained=True))


def summarizing_checkpoints() -> Accepted:
    """Return the architectures that can summarise with no training by lsum."""
    return Accepted({name: kind.example for name, kind in KINDS.items() if name == kind.model_type})


def kind_named(name: str) -> SummarizingKind:
    if name == Extract.name:
        return Extract()
    if name not in KINDS:
        raise UserError(f"This release has no kind of model called {name!r}. Upgrade lsum.")
    return KINDS[name]


def kinds_that_heed(key: str) -> list[str]:
    """Return the names of the kinds that a recipe's key applies to."""
    return [name for name, kind in KINDS.items() if key in kind.keys] or list(KINDS)
