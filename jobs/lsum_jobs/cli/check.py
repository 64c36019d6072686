"""`lsum check`."""

import json
import logging
import sys
from argparse import Namespace
from dataclasses import asdict, replace
from itertools import islice

from tqdm import tqdm

from lsum_core.checks.flags import CheckResult
from lsum_core.checks.jargon.glossary import Glossary
from lsum_core.checks.source import ParsedSource
from lsum_core.checks.totals import CorpusTotals, counts_of
from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.read import read_all
from lsum_core.documents.selection import written_text
from lsum_core.errors import UserError
from lsum_core.summarizers.given import Repaired, repair_draft
from lsum_core.summarizers.kinds.endpoint import CONCURRENCY
from lsum_jobs.bulk.work import Checking
from lsum_jobs.cli.findings import FELL_BACK, changed, described, not_checked
from lsum_jobs.cli.flags import endpoint_choice, entailment_of, writes_a_table
from lsum_jobs.cli.progress import with_progress
from lsum_jobs.cli.read import columns_of

log = logging.getLogger(__name__)


def check(arguments: Namespace) -> None:
    columns = replace(columns_of(arguments, "text", "summary"), version="latest")
    if writes_a_table(arguments):
        from lsum_jobs.cli.bulk import write_table

        given = _one_pair(arguments) if arguments.summary else []
        write_table(arguments, _work(arguments), columns, "Checked", given)
        return
    hint = " A summary in a file of its own goes after --summary."
    rows = read_all(arguments.files, columns, skip_bad=arguments.skip_bad, hint=hint)
    # All are read first, so that a bad row is found before hours of work.
    documents = _one_pair(arguments) if arguments.summary else list(islice(rows, arguments.limit))
    work, totals = _work(arguments), CorpusTotals()
    send_back, checker = work.send_back(), work.checker(arguments.device)
    try:
        for document in with_progress(documents, "Checked", len(documents)):
            source, summary = work.source_of(document), document.summary
            parsed, texts = ParsedSource(source), {"summary": summary, "source": source}
            checked: CheckResult
            if arguments.repair:
                checked = repair_draft(parsed, document.title, summary, checker, send_back)
                texts = {"draft": summary, "source": source}
            else:
                checked = checker.check(parsed, summary)
            for note in document.notes:
                log.warning("%s: %s", document.id, note)
            totals.add(counts_of(checked), checked.not_checked)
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


def _work(arguments: Namespace) -> Checking:
    has_corrector = arguments.endpoint or arguments.model
    if has_corrector and not (arguments.endpoint and arguments.repair):
        raise UserError("To have a model correct what fails, give both --repair and --endpoint.")
    return Checking(
        corrector=endpoint_choice(arguments) if has_corrector else None,
        concurrency=arguments.max_batch or CONCURRENCY,
        entailment=entailment_of(arguments),
        glossary=Glossary.load(arguments.glossary),
        device=arguments.device,
        selection=arguments.select or "all",  # Who writes a summary has read the whole paper.
        repair=arguments.repair,
    )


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


def _one_pair(arguments: Namespace) -> list[Document]:
    columns = replace(columns_of(arguments, "text"), summary=None)
    sources = list(read_all(arguments.files, columns))
    summaries = list(read_all([arguments.summary], Columns(text=arguments.summary_column)))
    if len(sources) != 1 or len(summaries) != 1:
        raise UserError("--summary is for one source and one summary. Put several in a table.")
    return [replace(sources[0], summary=written_text(summaries[0]))]
