"""The last stage's weights to a scored model folder."""

import logging
from importlib.metadata import version
from statistics import fmean
from typing import Any

import ray

from lsum_core.checks.settings import CheckSettings
from lsum_core.documents.document import Document
from lsum_core.evaluation import circular
from lsum_core.evaluation.settings import NO_MODELS, ScoringModels
from lsum_core.metrics.degeneracy import is_degenerate
from lsum_core.models.card import CARD_FILE, DEGENERATE_DRAFTS
from lsum_core.models.folder import ModelFolder
from lsum_core.models.lineage import lineage
from lsum_core.models.settings import EngineSettings
from lsum_core.models.trained_on import TrainedOn
from lsum_core.storage import SET_ASIDE, Location
from lsum_core.training.dataset import open_dataset
from lsum_core.training.job import StageJob
from lsum_core.training.store import WEIGHTS_FILE, load_tensors
from lsum_jobs.cluster.workers import Workers, use_threads
from lsum_jobs.pipeline import run_folder, swap
from lsum_jobs.pipeline.plan import Plan
from lsum_jobs.recipes.schema import Recipe

log = logging.getLogger(__name__)

LIBRARIES = ("torch", "transformers", "deepspeed", "ray")


def export(plan: Plan, out: Location, workers: Workers) -> None:
    """Export and score the model, in a Ray task with one training worker's resources."""
    if swap.is_unfinished(out):
        _name_moved_files(swap.finish(out))
        if run_folder.is_exported(out, plan):
            return
    last, start = plan.jobs[-1], plan.start if isinstance(plan.start, ModelFolder) else None
    records = [each.trained_on for each in (start, *plan.corpora.values()) if each]
    trained_on = TrainedOn.of(*(each.hashes for each in records))
    origin = {
        "model": start.public_name if start else plan.start.name,
        **(lineage(start) if start else {}),
        "seed": plan.recipe.seed,
        "stages": [_origin_of(job, plan, out) for job in plan.jobs],
        "libraries": {name: version(name) for name in LIBRARIES},
        **({"lora": lora.model_dump(mode="json")} if (lora := plan.recipe.lora) else {}),
        **circular.choice_record(last.settings.validation.goal, _decoded(last)),
    }
    models = plan.scoring.at_hand() if _decoded(last) else NO_MODELS
    task = ray.remote(num_cpus=workers.cpus, num_gpus=int(workers.gpu), max_calls=1)(_export)
    model = plan.model_name, origin, trained_on
    _name_moved_files(ray.get(task.remote(last, plan.recipe, *model, out, workers, models)))


def _decoded(job: StageJob) -> tuple[Document, ...]:
    """Return the validation rows that are summarised and scored."""
    count = job.settings.validation.decoded if job.settings.has_summaries else 0
    return job.validation_documents[:count]


def _name_moved_files(files: list[Location]) -> None:
    for file in files:
        log.warning(SET_ASIDE, file)


def _origin_of(job: StageJob, plan: Plan, out: Location) -> dict[str, Any]:
    state = job.store.finished()  # A user may have deleted an early stage.
    paths: Any = {"data": True, "augment": {"synonyms", "vectors"}}
    return job.settings.model_dump(mode="json", exclude=paths) | {
        "folder": job.store.folder.path.removeprefix(f"{out.path}/"),
        "rows": plan.corpora[job.name].rows,
        "best_step": state and state.best_step,
        "validations": state
        and [{"step": each.step, **each.measures} for each in state.validations],
    }


def _export(
    job: StageJob,
    recipe: Recipe,
    name: str,
    origin: dict[str, Any],
    trained_on: TrainedOn,
    out: Location,
    workers: Workers,
    models: ScoringModels,
) -> list[Location]:
    from lsum_core.checks.checker import Checker
    from lsum_core.devices import best_device
    from lsum_core.evaluation.measure import evaluation
    from lsum_core.training.model import build_model, card_of, summarizer_of

    use_threads(workers.cpus)

    def trained() -> Any:
        return build_model(job, load_tensors(job.store.output, WEIGHTS_FILE))

    with open_dataset(job.training_cache) as data:
        card = card_of(job, data).model_copy(update={"name": name, "origin": origin})

    scored = None
    if documents := _decoded(job):
        # The engine has its defaults, so that these are the summaries that users will get.
        used = card if recipe.evaluation.repair else card.raw()
        checker = Checker.load(CheckSettings(entailment=models.entailment), workers.device)
        device = best_device(workers.device)
        # Decoding may round the weights, which must not reach the export.
        summarizer = summarizer_of(trained(), job, used, EngineSettings(), device, checker)
        summaries = list(summarizer.summarize_all(documents))
        precision = summarizer.method.precision
        del summarizer
        settings = used.model_dump(include={"input", "decoding"}) | {"precision": precision}
        scored = evaluation(
            recipe.name,
            [each.text for each in summaries],
            documents,
            {"model": name, **settings},
            models,
            workers.device,
            circular.of_model(used, documents),
        )
        scored.scores.leaked = trained_on.among(documents)
        card.scores, card.origin["scored_in"] = scored.scores, precision
        if card.method == "whole":  # The repair would hide a model that writes nonsense.
            card.origin[DEGENERATE_DRAFTS] = fmean(is_degenerate(each.raw) for each in summaries)
            for row, summary in zip(scored.rows, summaries, strict=True):
                row.draft = summary.raw if summary.raw != summary.text else None
    kind, card = job.kind, card.without_places()
    readme = card.markdown(kind.purpose, kind.usage(card), kind.pipeline, kind.library)

    with swap.staging(out) as staged:
        if scored:
            scored.save(staged / "validation")
        with (staged / "model").writing({"name": name}, hashed=True) as folder:
            kind.save(trained(), job.objective.tokenizer, job.model, card, folder)
            trained_on.write(folder)
            (folder / "README.md").write_text(readme, encoding="utf-8")
            (folder / CARD_FILE).write_text(card.model_dump_json(indent=2), encoding="utf-8")
    return swap.finish(out)
