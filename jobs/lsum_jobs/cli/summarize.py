"""`lsum summarize`."""

import json
import logging
from argparse import Namespace
from dataclasses import replace
from itertools import islice

from lsum_core.checks.jargon.glossary import Glossary
from lsum_core.documents.columns import Columns
from lsum_core.documents.read import read_all
from lsum_core.errors import UserError
from lsum_core.models.folder import ModelFolder
from lsum_core.summarizers.kinds import open_summarizing_model
from lsum_core.summarizers.summary import Summary
from lsum_jobs.cli.findings import FELL_BACK, described, not_checked
from lsum_jobs.cli.flags import (
    card_under_flags,
    checker_of,
    engine_settings,
    entailment_of,
    length_flags,
    model_choice,
    writes_a_table,
)
from lsum_jobs.cli.read import columns_of

log = logging.getLogger(__name__)


def summarize(arguments: Namespace) -> None:
    columns = columns_of(arguments, "text")
    if writes_a_table(arguments):
        _to_table(arguments, columns)
        return
    # All are read first, so that a bad row is found before any work.
    rows = read_all(arguments.files, columns, skip_bad=arguments.skip_bad)
    if not (documents := list(islice(rows, arguments.limit))):
        raise UserError("No document is left.")
    card = card_under_flags(arguments, folder := open_summarizing_model(model_choice(arguments)))
    from lsum_core.summarizers.load import load_summarizer  # PyTorch takes seconds to import.

    checker = checker_of(arguments)
    loaded = load_summarizer(folder, engine_settings(arguments))
    summaries = replace(loaded, card=card, checker=checker).summarize_all(documents)
    for document, summary in zip(documents, summaries, strict=True):
        if arguments.json:
            line = {"id": document.id, **summary.as_json()}
            print(json.dumps(line, ensure_ascii=False), flush=True)
            continue
        heading = f"## {document.id}\n" if len(documents) > 1 else ""
        print(heading + summary.text, end="\n\n" if heading else "\n", flush=True)
        for warning in _warnings(summary, folder):
            log.warning("%s: %s", document.id, warning)


def _to_table(arguments: Namespace, columns: Columns) -> None:
    from lsum_jobs.bulk.work import Summarizing
    from lsum_jobs.cli.bulk import write_table
    from lsum_jobs.evaluation.setup import ModelSetup

    card = card_under_flags(arguments, folder := open_summarizing_model(model_choice(arguments)))
    setup = ModelSetup(folder.digest, card, engine_settings(arguments), None)
    checks = Glossary.load(arguments.glossary), entailment_of(arguments), arguments.device
    work = Summarizing(*checks, card.input.select, folder.portable, setup)
    write_table(arguments, work, columns, "Summarised")


def _warnings(summary: Summary, folder: ModelFolder) -> list[str]:
    warnings = [described(flag, summary.source) for flag in summary.flags]
    warnings += [*not_checked(summary.not_checked), *summary.notes]
    if summary.fell_back:
        warnings.append(FELL_BACK)
    if summary.unselected:
        warnings.append("the model was given only part of the paper; see --select.")
    if summary.left_out:
        warnings.append(f"{len(summary.left_out)} sentence(s) did not fit; --json lists them.")
    if summary.hit_length_limit:
        warnings.append(f"the summary was cut at its limit; see {length_flags(folder)}.")
    return warnings
