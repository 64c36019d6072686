"""The folder that `--out` names: what was last run in it, and what came of that."""

import json
import logging
from typing import Any

from lsum_core.errors import UserError
from lsum_core.evaluation import circular
from lsum_core.evaluation.stored import Evaluation
from lsum_core.metrics.scores import HEADLINES, circular_notes
from lsum_core.runs import MODEL, SPLITS, STAGING, read_run
from lsum_core.storage import FORMAT, Location, without_credentials
from lsum_core.training.job import StageJob
from lsum_jobs.cluster.connection import require_lasting
from lsum_jobs.pipeline import swap
from lsum_jobs.pipeline.plan import Plan
from lsum_jobs.recipes.overrides import Tree, flattened
from lsum_jobs.recipes.stored import with_installed_samples

log = logging.getLogger(__name__)

REPORT_FILE = "report.html"


def check_usable(out: Location, plan: Plan) -> None:
    """Refuse a folder in which the run would replace a user's files, or its own starting model."""
    if out.is_file():
        raise UserError(f"{out} is a file. Give --out a folder.")
    require_lasting(out)
    if not read_run(out):
        for name in (MODEL, *SPLITS, REPORT_FILE, STAGING):
            if (out / name).matches():
                raise UserError(f"{out / name} would be overwritten. Give --out another folder.")
    for name in (MODEL, *SPLITS):
        if (out / name).is_file():
            raise UserError(f"{out / name} is a file. Move it, or give --out another folder.")
        (out / name).listed_files()  # This refuses a later release's output before any training.
    if plan.start.name in (str(out / MODEL), str(out / STAGING / MODEL)):
        raise UserError(f"The run would replace {plan.start.name}, its own start. Change --out.")


def describe(plan: Plan, built_in: Tree | None = None) -> dict[str, Any]:
    """Return the content of `run.json`."""
    return {
        "format": FORMAT,
        "recipe": json.loads(without_credentials(plan.recipe.model_dump_json())),
        "built_in": built_in or None,
        "model": plan.start.digest,
        "data": {name: corpus.digest for name, corpus in plan.corpora.items()},
        "stages": [job.store.folder.name for job in plan.jobs],
    }


def changes_since_last_run(out: Location, plan: Plan) -> list[str]:
    if not (record := read_run(out)):
        return []
    before, now = record.model_dump(), describe(plan)
    old, new = (flattened(with_installed_samples(each["recipe"])) for each in (before, now))
    changes = [
        f"{key} was {old.get(key)} and is now {new.get(key)}."
        for key in new | old
        if old.get(key) != new.get(key) and key != "description"
        # A key that a release added is no change, but a key of a section that was unset is.
        if all(key in each or key.rpartition(".")[0] in each for each in (old, new))
    ]
    if before["model"] != now["model"]:
        changes.append("The starting model's files have changed.")
    changes += [
        f"The data of stage {name} has changed."
        for name, digest in now["data"].items()
        if before["data"].get(name, digest) != digest
    ]
    dropped = set(before["stages"]) - set(now["stages"])
    if kept := [name for name in sorted(dropped) if (out / "stages" / name).is_folder()]:
        changes.append(
            f"Changed stages start afresh. The earlier work stays in {out / 'stages'}: "
            f"{', '.join(kept)}."
        )
    return changes


def is_exported(out: Location, plan: Plan) -> bool:
    manifest = None if swap.is_unfinished(out) else (out / MODEL).manifest()
    return manifest is not None and manifest.get("name") == plan.model_name


def to_train(out: Location, plan: Plan) -> list[StageJob]:
    """Return the stages that are left. An exported model needs none, nor their weights."""
    return [] if is_exported(out, plan) else plan.pending()


def evaluations(out: Location) -> dict[str, Evaluation]:
    """Return the run's evaluations by split, with that of the test rows first."""
    return {split: scored for split in SPLITS if (scored := Evaluation.read(out / split))}


def result(out: Location) -> str:
    """Return what the command prints: the first summary, the scores, and where the model is."""
    model = f"Model: {out / MODEL}"
    for split, scored in evaluations(out).items():
        if not scored.scores.has_truth:  # The first release's table has no notes of its own.
            for note in circular_notes(circular.of_stored(scored.scores), HEADLINES):
                log.warning("%s", note)
        sample = f"Summary of {split} document {scored.rows[0].id}:"
        return "\n\n".join([sample, scored.rows[0].summary, scored.scores.table(), model])
    return model
