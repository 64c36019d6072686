"""Settings as a user gave them, to settings that mean the same on every node."""

from lsum_core.checks.glossary import Glossary
from lsum_core.checks.settings import find_entailment
from lsum_core.errors import with_remedy
from lsum_core.storage import Location
from lsum_core.summarizers.kinds import kind_named, open_summarizing_model
from lsum_serve.access import with_key
from lsum_serve.settings import ServeSettings

WITHOUT_THE_MODEL = (
    "The check needs this entailment model. Name another with --entailment-model, or keep the fast "
    "rules alone with --no-entailment (in a Serve config, `entailment: null`)."
)


def resolved(settings: ServeSettings) -> ServeSettings:
    """Return the settings with absolute places. A bad file is refused before a replica starts."""
    folder = open_summarizing_model(settings.model)
    kind_named(folder.card.kind)
    folder.decoding()
    places = {"model": folder.uri}
    if settings.glossary is not None:
        Glossary.load(settings.glossary)
        places["glossary"] = Location.of(settings.glossary).uri
    if settings.entailment is not None:
        with with_remedy(WITHOUT_THE_MODEL):
            places["entailment"] = find_entailment(settings.entailment).uri
    return with_key(settings.model_copy(update=places))
