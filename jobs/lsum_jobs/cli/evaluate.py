"""`lsum evaluate`. Only models need PyTorch, and only a cluster Ray."""

import logging
import sys
from argparse import Namespace
from collections import Counter
from contextlib import redirect_stdout
from itertools import islice
from pathlib import PurePath
from typing import Any

from lsum_core.documents.document import Document
from lsum_core.documents.read import read_all
from lsum_core.documents.selection import select
from lsum_core.errors import UserError
from lsum_core.evaluation.baselines import BASELINES
from lsum_core.evaluation.measure import evaluation
from lsum_core.evaluation.predictions import by_id, read_predictions
from lsum_core.evaluation.settings import ScoringModels, ScoringSettings
from lsum_core.evaluation.stored import Evaluation
from lsum_core.metrics.oracles import extract
from lsum_core.metrics.scores import TITLES
from lsum_core.models.folder import ModelFolder
from lsum_core.storage import Location, without_credentials
from lsum_core.summarizers.kinds import open_summarizing_model
from lsum_core.text.length import within_words
from lsum_core.text.window import WindowSettings
from lsum_jobs.cli.flags import card_under_flags, engine_settings, given, length_flags, model_choice
from lsum_jobs.cli.read import columns_of
from lsum_jobs.cluster.connection import is_embedded
from lsum_jobs.evaluation import output
from lsum_jobs.evaluation.generate import evaluate_model
from lsum_jobs.evaluation.setup import ModelSetup

log = logging.getLogger(__name__)


def evaluate(arguments: Namespace) -> None:
    columns = columns_of(arguments, "text", "summary")
    rows = read_all([arguments.data], columns, skip_bad=arguments.skip_bad)
    if not (read := by_id(islice(rows, arguments.limit))):
        raise UserError("No document is left.")
    has_model = arguments.model is not None
    if not has_model and (arguments.endpoint or arguments.method or arguments.prompt):
        raise UserError("--endpoint, --method and --prompt need --model.")
    folder = open_summarizing_model(model_choice(arguments)) if has_model else None
    selection = arguments.select or (folder.card.input if folder else WindowSettings()).select
    documents = [select(document, selection) for document in read.values()]
    for note, count in Counter(note for each in documents for note in each.notes).items():
        log.warning("%d document(s): %s", count, note)
    if arguments.workers and (is_embedded() or not folder):
        log.warning("--workers is for a model on a cluster. This runs on one machine.")

    out = Location.of(arguments.out) if arguments.out else None
    settings = {"data": without_credentials(arguments.data), "limit": arguments.limit}
    if folder:
        result = _with_model(arguments, folder, documents, out, settings)
    else:
        result = _without_model(arguments, documents, out, settings)
    scores = result.scores
    print(scores.model_dump_json() if arguments.json else scores.table(result.name, TITLES))


def _scoring_models(arguments: Namespace) -> ScoringModels:
    return ScoringSettings(**given(arguments, ScoringSettings)).models().at_hand()


def _with_model(
    arguments: Namespace,
    folder: ModelFolder,
    documents: list[Document],
    out: Location | None,
    settings: dict[str, Any],
) -> Evaluation:
    card, models = card_under_flags(arguments, folder), _scoring_models(arguments)
    with redirect_stdout(sys.stderr):  # Ray prints its notices to standard output.
        result = evaluate_model(
            folder,
            documents,
            out,
            workers=arguments.workers,
            name=arguments.name,
            setup=ModelSetup(folder.digest, card, engine_settings(arguments), models.entailment),
            settings=settings,
            models=models,
        )
    if arguments.json and (leak := result.scores.leak_note()):  # The table has it as a note.
        log.warning("%s", leak)
    if cut := result.scores.settings["summaries_cut"]:
        log.warning("%d summaries were cut at their limit; see %s.", cut, length_flags(folder))
    return result


def _without_model(
    arguments: Namespace, documents: list[Document], out: Location | None, settings: dict[str, Any]
) -> Evaluation:
    if arguments.grade or arguments.words or arguments.set:
        raise UserError("--grade, --words and --set need --model. --max-words cuts any summaries.")
    if out:
        output.require_own(out)
    settings = settings | {"input": {"select": arguments.select or WindowSettings().select}}
    if name := arguments.baseline:
        settings["baseline"] = name
        summaries = [
            BASELINES[name](each.text)
            if name in BASELINES
            else extract(name, each.text, each.summary)
            for each in documents
        ]
    else:
        settings["predictions"] = without_credentials(arguments.predictions)
        name = PurePath(settings["predictions"]).stem
        summaries = read_predictions(arguments.predictions, documents)
    if most := arguments.max_words:
        settings["decoding"] = {"max_words": most}
        summaries = [within_words(summary, most) for summary in summaries]
    name, models = arguments.name or name, _scoring_models(arguments)
    result = evaluation(name, summaries, documents, settings, models, arguments.device)
    if out:
        output.begin(out)
        output.finish(result, out)
    return result
