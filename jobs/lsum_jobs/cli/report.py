"""`lsum report`: read the runs, and write the page and the tables."""

from argparse import Namespace

from lsum_core.errors import UserError
from lsum_core.storage import Location
from lsum_jobs.report.formats import as_csv, as_latex, as_markdown
from lsum_jobs.report.groups import grouped
from lsum_jobs.report.page import SIGNATURE, page
from lsum_jobs.report.systems import open_systems

PAGE_FILE = "index.html"
TABLE_FILES = {"table.md": as_markdown, "table.csv": as_csv, "table.tex": as_latex}


def report(arguments: Namespace) -> None:
    out = Location.of(arguments.out)
    _check_usable(out)
    groups = grouped(open_systems(arguments.runs))
    # The page goes first, since its signature is what lets the next report replace the tables.
    (out / PAGE_FILE).write_bytes(page(groups, arguments.examples).encode())
    for name, write in TABLE_FILES.items():
        (out / name).write_bytes(write(groups).encode())
    print(f"{as_markdown(groups)}\nReport: {out / PAGE_FILE}")


def _check_usable(out: Location) -> None:
    if out.is_file():
        raise UserError(f"{out} is a file. Give --out a folder.")
    if (out / PAGE_FILE).is_file() and SIGNATURE.encode() in (out / PAGE_FILE).read_bytes():
        return
    for file in (out / name for name in (PAGE_FILE, *TABLE_FILES)):
        if file.is_file() or file.is_folder():
            raise UserError(
                f"{file} is not part of an earlier report, and would be overwritten. Move it, or "
                "give --out another folder."
            )
