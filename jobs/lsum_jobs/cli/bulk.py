"""`--out` of `lsum summarize` and `lsum check`."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from itertools import islice

from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Document
from lsum_core.documents.read import OnBad, read_any, wanted
from lsum_core.errors import UserError
from lsum_core.storage import Location
from lsum_jobs.bulk.run import run_backlog
from lsum_jobs.bulk.work import Work
from lsum_jobs.cli.progress import with_progress


def write_table(
    arguments: Namespace, work: Work, columns: Columns, verb: str, given: Iterable[Document] = ()
) -> None:
    """Work through the files, or else the `given` documents, and say what came of it."""
    out = Location.of(arguments.out)

    def read(on_bad: OnBad) -> Iterator[Document]:
        rows = read_any(arguments.files, replace(columns, keeps_cells=True), on_bad, out)
        return islice(given or wanted(rows), arguments.limit)

    def show(items: Iterable[object], total: int) -> Iterator[object]:
        return with_progress(items, verb, total)

    with redirect_stdout(sys.stderr):  # Ray prints its notices to standard output.
        written = run_backlog(work, read, columns, out, arguments.workers, show)
    if len(written.totals) > 1:
        print(written.totals.report(), end="\n\n")
    failed = f", of which {written.errors:,} have an error" if written.errors else ""
    print(f"{written.rows:,} rows are in {out}{failed}.")
    if written.errors and not arguments.skip_bad:
        raise UserError(
            f"{written.errors:,} row(s) have no result, and their column `error` says why. Mend "
            "them and run the command again, or accept them with --skip-bad."
        )
