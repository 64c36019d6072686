"""`lsum summarize`."""

import json
import logging
from argparse import Namespace

from lsum_core.checks.numbers import ParsedSource
from lsum_core.documents.columns import Columns
from lsum_core.documents.read import read_all
from lsum_core.documents.selection import unselected
from lsum_jobs.cli.check import checker_of, described
from lsum_jobs.cli.flags import as_given, length_flags, model_settings

log = logging.getLogger(__name__)


def summarize(arguments: Namespace) -> None:
    columns = Columns(text=arguments.text_column)
    # A bad row is found before any work.
    documents = list(read_all(arguments.files, columns, skip_bad=arguments.skip_bad))
    folder, documents = as_given(arguments, documents)
    assert folder
    window, decoding, engine = model_settings(arguments, folder)
    from lsum_core.summarizers.load import load_summarizer  # PyTorch takes seconds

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
        for flag in checker.check(
            ParsedSource(summary.source), summary.summary, summary.guarded
        ).flags:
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
                "%s: the summary was cut at its limit; see %s.", document.id, length_flags(folder)
            )
