"""Works through a backlog, from where an earlier command stopped, and writes its table."""

import logging
import math
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from lsum_core.checks.totals import CorpusTotals
from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.read import OnBad
from lsum_core.errors import Failure, UserError
from lsum_core.storage import Location
from lsum_jobs.bulk.backlog import Backlog, Spool
from lsum_jobs.bulk.formats import Format, format_of
from lsum_jobs.bulk.spread import Done, in_this_process, on_cluster
from lsum_jobs.bulk.store import Outcomes, OutputFile
from lsum_jobs.bulk.table import Table
from lsum_jobs.bulk.work import Work
from lsum_jobs.cluster.connection import connected, is_embedded, last_line, require_lasting
from lsum_jobs.cluster.workers import get_workers
from lsum_jobs.pipeline.lock import locked
from lsum_jobs.recipes.schema import Compute
from lsum_serve.capacity import Capacity

log = logging.getLogger(__name__)

Read = Callable[[OnBad], Iterable[Document]]  # It streams the documents, and reports each fault.
Progress = Callable[[Iterable[object], int], Iterable[object]]  # It is given items and their count.

DOCUMENTS_PER_NEW_WORKER = 250  # Fewer are done in less time than a node takes to start.
MOST_FRUITLESS_LOSSES = 3  # workers in a row that are lost with no document done in between
ERRORS_NAMED = 10  # in the log; the table has them all


@dataclass
class Written:
    rows: int
    errors: int = 0
    totals: CorpusTotals = field(default_factory=CorpusTotals)


def run_backlog(
    work: Work, read: Read, columns: Columns, out: Location, workers: int | None, show: Progress
) -> Written:
    form, output = format_of(out), OutputFile(out)
    require_lasting(out)
    output.require_replaceable()
    with tempfile.TemporaryDirectory(prefix="lsum-") as folder:
        backlog = Backlog(work, columns, (scratch := Path(folder)) / "entries")
        backlog.add_all(read(backlog.add_fault))
        if not backlog.documents:
            raise UserError(backlog.first_error or "No document is left.")
        with (
            locked(output.parts, "Stop it, or give --out another name."),
            closing(Outcomes(output.parts, scratch)) as outcomes,
        ):
            table = Table(backlog, outcomes.__getitem__, work.writer, form.is_for_editors)
            _require_room(table, form, out)
            output.claim()
            queue = _Queue(backlog, outcomes, scratch / "queue")
            if len(pending := queue.pending()) < backlog.documents:
                done = backlog.documents - len(pending)
                log.info("%s documents are done already, or repeat another.", f"{done:,}")
            if pending:
                groups = _outcomes(work, pending, queue, workers)
                for _ in show(_kept(groups, outcomes), len(pending)):
                    pass
            form.write(table, written := scratch / f"table{Path(out.name).suffix}")
            output.replace_with(written)
            outcomes.merge_parts()
            return _counted(table)


def _require_room(table: Table, form: Format, out: Location) -> None:
    rows, columns = len(table.backlog.entries), len(table.columns)
    if rows > form.most_rows or columns > form.most_columns:
        raise UserError(
            f"{out} cannot hold {rows:,} rows of {columns:,} columns. Give --out another format."
        )


@dataclass
class _Queue:
    backlog: Backlog
    outcomes: Outcomes
    path: Path

    def pending(self) -> Spool:
        """Return the documents that have no outcome yet, each once and with its key."""
        spool, seen = Spool(self.path), set[bytes]()
        for entry in self.backlog.entries:
            if entry.document and entry.key not in self.outcomes:
                if (key := bytes.fromhex(entry.key)) not in seen:
                    spool.append((entry.key, entry.document))
                seen.add(key)
        return spool


def _outcomes(work: Work, pending: Spool, queue: _Queue, wanted: int | None) -> Iterator[Done]:
    if is_embedded() and not wanted:
        yield from in_this_process(work.load(work.device), pending)
        return
    with connected():
        from ray.exceptions import RayError

        compute, losses = Compute(workers=wanted, device=work.device), 0
        useful = math.ceil(len(pending) / DOCUMENTS_PER_NEW_WORKER)
        while pending:
            workers = get_workers(compute, useful, remedy="change --workers or --device")
            log.info("%s documents go to %s.", f"{len(pending):,}", workers)
            try:
                yield from on_cluster(work, pending, workers)
                return
            except RayError as error:
                before, pending = len(pending), queue.pending()
                if (losses := losses + 1 if len(pending) == before else 1) > MOST_FRUITLESS_LOSSES:
                    raise Failure(
                        f"Workers were lost again and again. {last_line(error)} If they ran out "
                        "of memory, lower --max-batch or --workers. The same command resumes."
                    ) from error
                log.warning("A worker was lost, and the work goes on. %s", last_line(error))
                # The cluster may have shrunk for good, so whatever it has must do.
                if not ((capacity := Capacity.now()).may_grow or workers.fit_in(capacity.total)):
                    compute = Compute(device=work.device)


def _kept(groups: Iterable[Done], outcomes: Outcomes) -> Iterator[object]:
    for done in groups:
        outcomes.keep(done)
        yield from done


def _counted(table: Table) -> Written:
    written = Written(len(table.backlog.entries))
    for _, outcome in table.outcomes():
        if outcome.error:
            written.errors += 1
            if written.errors <= ERRORS_NAMED:
                log.warning("%s", outcome.error)
        elif outcome.counts:
            written.totals.add(outcome.counts, outcome.not_checked)
    return written
