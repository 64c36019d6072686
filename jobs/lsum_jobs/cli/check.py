"""`lsum check`."""

import json
import logging
import sys
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import asdict, replace
from itertools import islice

from tqdm import tqdm

from lsum_core.checks.checker import Checker
from lsum_core.checks.flags import CheckResult
from lsum_core.checks.settings import CheckSettings, find_entailment
from lsum_core.checks.source import ParsedSource
from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.read import read_all
from lsum_core.documents.selection import select
from lsum_core.errors import UserError, with_remedy
from lsum_core.summarizers.given import Repaired, repair_draft
from lsum_core.summarizers.kinds.endpoint import CONCURRENCY
from lsum_core.summarizers.verification.correction import SendBack, keep
from lsum_jobs.cli.corpus_totals import CorpusTotals
from lsum_jobs.cli.findings import FELL_BACK, changed, described, not_checked
from lsum_jobs.cli.flags import endpoint_choice
from lsum_jobs.cli.progress import with_progress

log = logging.getLogger(__name__)

WITHOUT_THE_MODEL = (
    "The check needs this entailment model. Name another with --entailment-model, or keep the fast "
    "rules alone with --no-entailment."
)


def check(arguments: Namespace) -> None:
    # All are read first, so that a bad row is found before hours of work.
    documents = list(islice(_pairs(arguments), arguments.limit))
    send_back, checker, totals = _sending_back(arguments), checker_of(arguments), CorpusTotals()
    try:
        for document in with_progress(documents, "Checked", len(documents)):
            # A person who writes a summary has read the whole paper.
            source, summary = select(document, arguments.select or "all").text, document.summary
            parsed, texts = ParsedSource(source), {"summary": summary, "source": source}
            checked: CheckResult
            if arguments.repair:
                checked = repair_draft(parsed, document.title, summary, checker, send_back)
                texts = {"draft": summary, "source": source}
            else:
                checked = checker.check(parsed, summary)
            totals.add(checked)
            if arguments.json:
                _print(
                    json.dumps({"id": document.id, **asdict(checked), **texts}, ensure_ascii=False)
                )
            elif isinstance(checked, Repaired):
                _print(
                    f"## {document.id}\n{checked.summary}\n" if documents[1:] else checked.summary
                )
                log.info("%s", _listed(document.id, checked, source))
            else:
                _print(_listed(document.id, checked, source))
    except KeyboardInterrupt:  # The total of the rows that are done is still worth having.
        _print_total(totals, arguments)
        raise
    _print_total(totals, arguments)


def _sending_back(arguments: Namespace) -> SendBack:
    if not (arguments.endpoint or arguments.model):
        return keep
    if not (arguments.endpoint and arguments.repair):
        raise UserError("To have a model correct what fails, give both --repair and --endpoint.")
    choice = endpoint_choice(arguments)
    from lsum_core.summarizers.generators.chat import ChatGenerator  # This imports openai.

    return ChatGenerator(choice, arguments.max_batch or CONCURRENCY).correct


def checker_of(arguments: Namespace) -> Checker:
    if arguments.entailment is not None:
        with with_remedy(WITHOUT_THE_MODEL):
            find_entailment(arguments.entailment)
    settings = CheckSettings(glossary=arguments.glossary, entailment=arguments.entailment)
    return Checker.load(settings, arguments.device)


def _listed(name: str, checked: CheckResult, source: str) -> str:
    count = len(checked.flags)
    none = "no flags, which does not show that it is right"
    lines = [
        *(described(flag, source) for flag in checked.flags),
        *not_checked(checked.not_checked),
    ]
    if isinstance(checked, Repaired):
        lines = [*([FELL_BACK] if checked.fell_back else map(changed, checked.changes)), *lines]
    return "\n  ".join([f"{name}: {f'{count} flag(s)' if count else none}", *lines])


def _print(text: str) -> None:
    with tqdm.external_write_mode():  # This takes the progress bar out of the way.
        print(text, flush=True)


def _print_total(totals: CorpusTotals, arguments: Namespace) -> None:
    """Print it on standard error where the output is JSON lines, or the repaired summaries."""
    if len(totals) > 1:
        print(
            f"\n{totals.report()}",
            file=sys.stderr if arguments.json or arguments.repair else sys.stdout,
        )


def _pairs(arguments: Namespace) -> Iterable[Document]:
    if arguments.summary is None:
        columns = Columns(("text", "summary"), arguments.text_column, arguments.summary_column)
        hint = " A summary in a file of its own goes after --summary."
        return read_all(arguments.files, columns, skip_bad=arguments.skip_bad, hint=hint)
    sources = list(read_all(arguments.files, Columns(text=arguments.text_column)))
    summaries = list(read_all([arguments.summary], Columns(text=arguments.summary_column)))
    if len(sources) != 1 or len(summaries) != 1:
        raise UserError("--summary is for one source and one summary. Put several in a table.")
    [summary] = summaries
    lines = summary.title, select(summary, "all").text
    return [replace(sources[0], summary="\n".join(filter(None, lines)))]
