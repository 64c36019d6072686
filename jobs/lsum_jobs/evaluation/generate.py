"""A model's evaluation, which goes on where an interrupted one stopped."""

import logging
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from huggingface_hub import cached_assets_path
from tqdm import tqdm

from lsum_core.documents.document import Document
from lsum_core.evaluation import circular
from lsum_core.evaluation.measure import averaged, measure_all
from lsum_core.evaluation.predictions import by_id
from lsum_core.evaluation.settings import NO_MODELS, ScoringModels
from lsum_core.evaluation.stored import ROWS_FILE, Evaluation
from lsum_core.models.folder import ModelFolder
from lsum_core.storage import Location
from lsum_jobs.cluster.connection import connected, is_embedded
from lsum_jobs.cluster.workers import Workers, get_workers
from lsum_jobs.evaluation import output
from lsum_jobs.evaluation.output import Generated
from lsum_jobs.evaluation.setup import ModelSetup, generate
from lsum_jobs.recipes.schema import Compute

log = logging.getLogger(__name__)

LIBRARIES = ("torch", "transformers", "tokenizers", "ray")
DOCUMENTS_PER_NEW_WORKER = 250  # Fewer are summarised in less time than a node takes to start.


def is_evaluated(
    documents: Sequence[Document],
    out: Location,
    models: ScoringModels,
    setup: ModelSetup,
) -> bool:
    """Return whether `out` holds these documents' scores from this model and these settings."""
    return _finished(_fingerprint(setup, documents, models), out) is not None


def evaluate_model(
    folder: ModelFolder,
    documents: Sequence[Document],
    out: Location | None,
    *,
    workers: Workers | int | None = None,
    name: str | None = None,
    setup: ModelSetup | None = None,
    settings: Mapping[str, Any] = {},
    models: ScoringModels = NO_MODELS,
) -> Evaluation:
    """Summarise and score documents whose parts have been selected already.

    It works in this process unless there is a cluster or the caller has chosen `Workers`.
    `settings` are only recorded.
    """
    by_id(documents)
    setup = setup or ModelSetup.of(folder, models.entailment)
    fingerprint = _fingerprint(setup, documents, models)
    # BERTScore's model does not change the summaries, which may be kept here.
    address = _fingerprint(setup, documents, NO_MODELS)
    store = out or Location.of(cached_assets_path("lsum", "evaluations", address))
    if done := _finished(fingerprint, store):
        if name and name != done.name:
            output.begin(store)
            output.finish(done := replace(done, name=name), store)
        return done

    output.begin(store)
    keys = [setup.key(document.text) for document in documents]
    found = output.kept(set(keys), store)
    if found:
        log.info("%d summaries are kept from an interrupted evaluation.", len(found))
    texts = {key: each.text for key, each in zip(keys, documents, strict=True) if key not in found}

    on_cluster = isinstance(workers, Workers) or not is_embedded()
    with connected() if on_cluster else nullcontext():
        if on_cluster:
            from lsum_jobs.evaluation import spread

            chosen = _workers(workers, setup, len(documents if models.names else texts))
        if texts and on_cluster:
            stream = spread.write_on_cluster(folder, setup, texts, chosen)
            found |= _keep_all(stream, len(texts), store)
        elif texts:
            found |= _keep_all(generate(setup.load(folder), texts), len(texts), store)
        summaries = [found[key].summary for key in keys]
        if on_cluster:
            measured = spread.measure_on_cluster(summaries, documents, models, chosen)
        else:
            measured = measure_all(summaries, documents, models, setup.engine.device)

    record = {**settings, "model": folder.name, "fingerprint": fingerprint}
    record |= _record(setup, [found[key] for key in keys])
    reasons = circular.of_model(setup.card, documents)
    evaluation = averaged(name or folder.card.name, measured, record, models, reasons, LIBRARIES)
    evaluation.scores.leaked = folder.trained_on.among(documents)
    if out:
        output.finish(evaluation, out, set(keys))
    else:
        store.delete()
    return evaluation


def _fingerprint(setup: ModelSetup, documents: Sequence[Document], models: ScoringModels) -> str:
    rows = [(each.id, each.text, each.summary) for each in documents]
    return setup.key([rows, models.entailment, models.bertscore])


def _finished(fingerprint: str, out: Location) -> Evaluation | None:
    done = Evaluation.read(out) if (out / ROWS_FILE).is_file() else None
    return done if done and done.scores.settings.get("fingerprint") == fingerprint else None


def _workers(wanted: Workers | int | None, setup: ModelSetup, documents: int) -> Workers:
    if isinstance(wanted, Workers):
        return wanted
    compute = Compute(workers=wanted, device=setup.engine.device)
    useful = math.ceil(documents / DOCUMENTS_PER_NEW_WORKER)
    return get_workers(compute, useful, remedy="change --workers or --device")


def _keep_all(stream: Iterable[Generated], total: int, store: Location) -> dict[str, Generated]:
    found = {}
    for generated in tqdm(stream, total=total, unit="document", disable=not sys.stderr.isatty()):
        output.keep(generated, store)
        found[generated.key] = generated
    return found


def _record(setup: ModelSetup, generated: Sequence[Generated]) -> dict[str, Any]:
    return {
        "digest": setup.digest,
        "input": setup.card.input.model_dump(mode="json"),
        "decoding": setup.card.decoding.model_dump(mode="json"),
        # With `auto`, nodes of different kinds choose differently.
        "precision": ", ".join(sorted({each.precision for each in generated})),
        "inputs_shortened": sum(each.input_truncated for each in generated),
        "summaries_cut": sum(each.hit_length_limit for each in generated),
    }
