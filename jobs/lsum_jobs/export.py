"""The last stage's weights to a scored model folder."""

import json
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import ray

from lsum_core.decoding.settings import EngineSettings
from lsum_core.models.card import CARD_FILE, Card
from lsum_core.models.folder import open_model
from lsum_core.storage import Location
from lsum_core.training.dataset import open_dataset
from lsum_core.training.job import StageJob
from lsum_core.training.store import WEIGHTS_FILE, load_tensors
from lsum_jobs.plan import Plan
from lsum_jobs.resources import Workers, use_threads
from lsum_jobs.run_folder import SUMMARIES_FILE

LIBRARIES = ("torch", "transformers", "deepspeed", "ray")


def export(plan: Plan, out: Location, workers: Workers) -> None:
    """Write `out/model` and its validation summaries, on what one training worker had."""
    origin = {
        "model": plan.start.name,
        "seed": plan.recipe.seed,
        "stages": [_origin_of(job, plan) for job in plan.jobs],
        "libraries": {name: version(name) for name in LIBRARIES},
    }
    task = ray.remote(num_cpus=workers.cpus, num_gpus=int(workers.gpu), max_calls=1)(_export)
    ray.get(task.remote(plan.jobs[-1], plan.model_name, origin, out, workers))


def _origin_of(job: StageJob, plan: Plan) -> dict[str, Any]:
    progress = job.store.finished()  # None if the user has cleared an early stage away
    return job.settings.model_dump(mode="json", exclude={"data"}) | {
        "rows": plan.corpora[job.name].rows,
        "best_step": progress and progress.best_step,
        "validations": progress and progress.model_dump(exclude_none=True)["validations"],
    }


def _export(
    job: StageJob, name: str, origin: dict[str, Any], out: Location, workers: Workers
) -> None:
    from transformers import AutoTokenizer

    from lsum_core.decoding.engine import Engine
    from lsum_core.decoding.summarizer import Summarizer
    from lsum_core.devices import best_device
    from lsum_core.evaluation.measure import score
    from lsum_core.models.bart import generation_config, load_for_training
    from lsum_core.models.checkpoint import Checkpoint

    use_threads(workers.cpus)
    start, tokenizer, window = open_model(job.model), job.objective.tokenizer, job.objective.input
    model = load_for_training(start.path, len(tokenizer), extractive=window.sentence_markers)
    model.load_weights(load_tensors(job.store.output, WEIGHTS_FILE))
    with open_dataset(job.training_cache) as data:
        decoding = job.decoding.for_targets(data.target_lengths())

    decoded = job.settings.validation.decoded if job.settings.objective == "summarize" else 0
    documents = job.validation_documents[:decoded]
    summaries, scores = [], None
    if documents:
        # At the defaults, so that the scores are those of the summaries that users will get.
        checkpoint = Checkpoint.of_model(model.bart)
        engine = Engine.load(checkpoint, EngineSettings(), best_device(workers.gpu))
        summarizer = Summarizer(engine, tokenizer, window, decoding)
        summaries = list(summarizer.summarize(document.text for document in documents))
        scores = score([each.summary for each in summaries], documents)
        origin |= {"scored_in": engine.network.precision.name}
    lines = ({"id": d.id, **asdict(s)} for d, s in zip(documents, summaries, strict=True))
    (out / SUMMARIES_FILE).write_bytes("".join(json.dumps(line) + "\n" for line in lines).encode())

    card = Card(name=name, input=window, decoding=decoding, origin=origin, scores=scores)
    model.bart.generation_config = generation_config(model.bart, decoding)
    with (out / "model").writing({"name": name}) as folder:
        model.save(folder)
        plain = AutoTokenizer.from_pretrained(start.path, model_max_length=window.max_tokens)
        plain.save_pretrained(folder)
        (folder / "README.md").write_text(card.markdown(), encoding="utf-8")
        (folder / CARD_FILE).write_text(card.model_dump_json(indent=2), encoding="utf-8")
