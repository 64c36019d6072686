"""What each command does. Imports are late, so that a command pays only for what it uses."""

import json
import logging
import sys
from argparse import Namespace
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

from lsum_core.decoding.settings import DecodingSettings, EngineSettings
from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.read import read_all
from lsum_core.documents.selection import select, unselected
from lsum_core.errors import UserError
from lsum_core.settings import Settings
from lsum_core.storage import Location
from lsum_core.text.window import InputSettings, WindowSettings
from lsum_serve.settings import ServeSettings

if TYPE_CHECKING:
    from lsum_core.models.folder import ModelFolder
    from lsum_jobs.recipe import Recipe

log = logging.getLogger(__name__)


def run(arguments: Namespace) -> None:
    from lsum_jobs import run_folder
    from lsum_jobs.dry_run import dry_run
    from lsum_jobs.run import run

    recipe, out = _recipe_and_folder(arguments)
    if arguments.dry_run:
        dry_run(recipe, out)
    else:
        with redirect_stdout(sys.stderr):  # where Ray prints its notices
            run(recipe, out)
        print(run_folder.result(out))


def tune(arguments: Namespace) -> None:
    from lsum_jobs import run_folder
    from lsum_jobs.search.report import text_report
    from lsum_jobs.search.space import Space
    from lsum_jobs.search.tune import tune

    recipe, out = _recipe_and_folder(arguments)
    space = Space.of(recipe)
    for key in space.searched_among(each.partition("=")[0].strip() for each in arguments.set):
        log.warning("%s is searched. To hold it fixed, add --set search.space.%s=null.", key, key)
    with redirect_stdout(sys.stderr):  # and Tune its live table
        search = tune(space, out)
    print(text_report(search), run_folder.result(out), sep="\n\n")


def summarize(arguments: Namespace) -> None:
    columns = Columns(text=arguments.text_column)
    # A bad row is found before any work.
    documents = list(read_all(arguments.files, columns, skip_bad=arguments.skip_bad))
    folder, documents = as_given(arguments, documents)
    assert folder
    window, decoding, engine = model_settings(arguments, folder)
    from lsum_core.decoding.load import load_summarizer
    from lsum_jobs.check_command import checker_of, described

    checker = checker_of(arguments)
    summarizer = load_summarizer(folder, engine, window)
    summaries = summarizer.summarize((each.text for each in documents), decoding)
    for document, summary in zip(documents, summaries, strict=True):
        if arguments.json:
            rest = {"unselected": unselected(document), "notes": document.notes}
            reply = {**checker.checked(summary), **rest, "model": folder.card.name}
            print(json.dumps({"id": document.id, **reply}, ensure_ascii=False), flush=True)
            continue
        heading = f"## {document.id}\n" if len(documents) > 1 else ""
        print(heading + summary.summary, end="\n\n" if heading else "\n", flush=True)
        for flag in checker.check(summary.source, summary.summary, summary.guarded).flags:
            log.warning("%s: %s", document.id, described(flag))
        for note in document.notes:
            log.warning("%s: %s", document.id, note)
        if unselected(document):
            log.warning(
                "%s: the model was given only part of the paper; see --select.", document.id
            )
        if count := len(summary.left_out):
            log.warning("%s: %d sentence(s) did not fit; --json lists them.", document.id, count)
        if summary.hit_length_limit:
            log.warning(
                "%s: the summary was cut at its limit; see --max-tokens and --max-words.",
                document.id,
            )


def serve(arguments: Namespace) -> None:
    from lsum_jobs.serving import serve

    serve(arguments.host, arguments.port, arguments.metrics_port, _given(arguments, ServeSettings))


def deploy(arguments: Namespace) -> None:
    from lsum_jobs.serving import deploy

    deploy(arguments.host, arguments.port, _given(arguments, ServeSettings))


def _given(arguments: Namespace, settings: type[Settings]) -> dict[str, Any]:
    """The flags that the user set, of those named as these settings are."""
    flags = {name: getattr(arguments, name, None) for name in settings.model_fields}
    return {name: value for name, value in flags.items() if value is not None}


def _recipe_and_folder(arguments: Namespace) -> tuple["Recipe", Location]:
    from lsum_jobs.editions import fitting_edition, folder_of
    from lsum_jobs.recipe_files import parse_assignment

    changes: list[tuple[str, object]] = []
    if arguments.data:  # nothing that the recipe said of other files holds for these
        changes += [("data", None), ("data.train", arguments.data)]
    for column in ("text_column", "summary_column"):
        if name := getattr(arguments, column):
            changes.append((f"data.{column}", name))
    for budget in ("trials", "hours"):
        if (value := getattr(arguments, budget, None)) is not None:
            changes.append((f"search.{budget}", value))
    changes += map(parse_assignment, arguments.set)
    recipe = fitting_edition(arguments.recipe, changes, arguments.out)
    return recipe, folder_of(recipe, arguments.out)


def as_given(
    arguments: Namespace, documents: list[Document]
) -> tuple["ModelFolder | None", list[Document]]:
    """The model, if there is one, and the documents with the parts that it reads as their text."""
    from lsum_core.models.folder import open_model

    if not documents:
        raise UserError("No document is left.")
    folder = open_model(arguments.model) if arguments.model is not None else None
    selection = arguments.select or (folder.card.input if folder else WindowSettings()).select
    return folder, [select(document, selection) for document in documents]


def model_settings(
    arguments: Namespace, folder: "ModelFolder"
) -> tuple[InputSettings, DecodingSettings, EngineSettings]:
    """The model's own, under the user's flags."""
    flags = {"select": arguments.select, "overflow": arguments.overflow}
    window = folder.card.input.model_copy(update={k: v for k, v in flags.items() if v})
    decoding = folder.decoding(
        grade=arguments.grade,
        words=arguments.words,
        beams=arguments.beams,
        min_tokens=arguments.min_tokens,
        max_tokens=arguments.max_tokens,
        max_words=arguments.max_words,
        guard=arguments.guard,
    )
    return window, decoding, EngineSettings(**_given(arguments, EngineSettings))
