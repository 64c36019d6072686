"""The table of model kinds. To add one, subclass `ModelKind` and list it here."""

from dataclasses import replace

from lsum_core.errors import UserError
from lsum_core.models.choice import ModelChoice
from lsum_core.models.folder import EndpointModel, ModelFolder, open_model
from lsum_core.models.hub import Accepted
from lsum_core.summarizers.kinds.bart import Bart
from lsum_core.summarizers.kinds.base import ModelKind, SummarizingKind
from lsum_core.summarizers.kinds.baselines import BertExtractive, Pointer
from lsum_core.summarizers.kinds.endpoint import ChatEndpoint
from lsum_core.summarizers.kinds.extract import Extract
from lsum_core.summarizers.kinds.transformer import DecoderOnly, EncoderDecoder
from lsum_core.summarizers.kinds.verifier import Verifier

KINDS: dict[str, ModelKind] = {
    kind.name: kind
    for kind in (Bart(), EncoderDecoder(), DecoderOnly(), BertExtractive(), Pointer(), Verifier())
}
UNTRAINED_KINDS: dict[str, SummarizingKind] = {k.name: k for k in (Extract(), ChatEndpoint())}


def open_summarizing_model(model: str | ModelChoice) -> ModelFolder:
    """Open a model that lsum trained, a plain checkpoint of some kind, or one on an endpoint."""
    choice = ModelChoice(model=model) if isinstance(model, str) else model
    if choice.endpoint:
        return EndpointModel.of(choice)
    folder = open_model(choice.model, replace(summarizing_checkpoints(), or_trained=True))
    return replace(folder, choice=choice.at(folder.uri))


def summarizing_checkpoints() -> Accepted:
    """Return the architectures that can summarise with no training by lsum."""
    return Accepted({name: kind.example for name, kind in KINDS.items() if name == kind.model_type})


def kind_named(name: str) -> SummarizingKind:
    if name in UNTRAINED_KINDS:
        return UNTRAINED_KINDS[name]
    if name not in KINDS:
        raise UserError(f"This release has no kind of model called {name!r}. Upgrade lsum.")
    return KINDS[name]


def kinds_that_heed(key: str) -> list[str]:
    """Return the names of the kinds that a recipe's key applies to."""
    return [name for name, kind in KINDS.items() if key in kind.keys] or list(KINDS)
