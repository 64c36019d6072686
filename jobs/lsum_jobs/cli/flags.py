"""From the flags that several commands share to settings."""

from argparse import Namespace
from typing import Any

from lsum_core.checks.checker import Checker
from lsum_core.checks.settings import CheckSettings, find_entailment
from lsum_core.errors import UserError, with_remedy
from lsum_core.extras import require_library
from lsum_core.models.card import Card
from lsum_core.models.choice import ModelChoice
from lsum_core.models.folder import ModelFolder
from lsum_core.models.settings import DecodingSettings, EngineSettings
from lsum_core.settings import Settings
from lsum_core.summarizers.kinds import kind_named, kinds_that_heed
from lsum_jobs.recipes.errors import checked
from lsum_jobs.recipes.files import parse_assignment
from lsum_jobs.recipes.overrides import with_value

WITHOUT_THE_MODEL = (
    "The check needs this entailment model. Name another with --entailment-model, or keep the fast "
    "rules alone with --no-entailment."
)


class _Changeable(Settings):
    """The part of a recipe that needs no training."""

    decoding: DecodingSettings


def given(arguments: Namespace, settings: type[Settings]) -> dict[str, Any]:
    """Return the flags that the user set and that have the name of one of these settings."""
    flags = {name: getattr(arguments, name, None) for name in settings.model_fields}
    return {name: value for name, value in flags.items() if value is not None}


def model_choice(arguments: Namespace) -> ModelChoice:
    return ModelChoice.parse(**given(arguments, ModelChoice))


def endpoint_choice(arguments: Namespace) -> ModelChoice:
    """Return the model on `--endpoint`. Its name may be left out if the server has only one."""
    require_library("openai", "--endpoint")
    from lsum_core.models.endpoint import Endpoint

    choice = ModelChoice.parse(**{"model": ""} | given(arguments, ModelChoice))
    if len(names := [choice.model] if choice.model else Endpoint(choice, 1).models()) != 1:
        some = f", such as {names[0]}" if names else ""
        raise UserError(
            f"{choice.endpoint} lists {len(names)} models. Name one with --model{some}."
        )
    return choice.at(names[0])


def card_under_flags(arguments: Namespace, folder: ModelFolder) -> Card:
    """Return the model's card, with the window and the decoding that the flags ask for."""
    flags = {"select": arguments.select, "overflow": arguments.overflow}
    window = folder.card.input.model_copy(update={k: v for k, v in flags.items() if v})
    decoding = folder.decoding(**_assigned(arguments, folder) | given(arguments, DecodingSettings))
    kind_named(folder.card.kind).require_supported(decoding, engine_settings(arguments))
    return folder.card.model_copy(update={"input": window, "decoding": decoding})


def engine_settings(arguments: Namespace) -> EngineSettings:
    return EngineSettings(**given(arguments, EngineSettings))


def entailment_of(arguments: Namespace) -> str | None:
    """Return where the entailment model is, once it is known to be there."""
    if arguments.entailment is None:
        return None
    with with_remedy(WITHOUT_THE_MODEL):
        return find_entailment(arguments.entailment).uri


def checker_of(arguments: Namespace) -> Checker:
    settings = CheckSettings(glossary=arguments.glossary, entailment=entailment_of(arguments))
    return Checker.load(settings, arguments.device)


def writes_a_table(arguments: Namespace) -> bool:
    if arguments.workers and not arguments.out:
        raise UserError("--workers needs --out, since several workers write to one table.")
    return bool(arguments.out)


def length_flags(folder: ModelFolder) -> str:
    """Return the names of the flags that let a summary run longer."""
    return ("--words, " if folder.card.takes_controls else "") + "--max-tokens and --max-words"


def _assigned(arguments: Namespace, folder: ModelFolder) -> dict[str, Any]:
    """Return the decoding settings that `--set` changes. A section keeps its other keys."""
    own = folder.card.decoding.model_dump(exclude={"min_tokens", "max_tokens"})
    tree, names = {"decoding": own}, []
    for key, value in map(parse_assignment, arguments.set):
        section, _, rest = key.partition(".")
        if section != "decoding" or not rest or value is None:
            raise UserError(f"--set {key}: write decoding.KEY=VALUE, as in decoding.beams=2.")
        names.append(name := rest.partition(".")[0])
        if (kind := folder.card.kind) not in kinds_that_heed(f"decoding.{name}"):
            raise UserError(f"--set {key}: a model of kind {kind} does not heed it.")
        tree = with_value(tree, key, value)
    return checked(_Changeable, tree, "--set").decoding.model_dump(include=set(names))
