"""A small file cannot take much time or memory, and the child process that ensures it is unseen."""

import datetime
import gzip
import io
import json
import os
import random
import select
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import openpyxl
import oversized
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lsum_core.documents import capped
from lsum_core.documents.columns import Columns, cell_string
from lsum_core.documents.read import read_content, read_file, read_table, read_upload
from lsum_core.documents.streams import MIB, FileCopy
from lsum_core.documents.workbook import sheets
from lsum_core.errors import Failure, UserError
from lsum_core.evaluation.ratings.filled import read_sheets
from lsum_core.storage import Location

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps memory")

LONG_CSV = b"text\n" + b"A row that is longer than most.\n" * 20_000  # more than a pipe holds


def texts(name, content):
    return [document.text for document in read_content(name, content, Columns())]


def sparse_frame(size):
    """Return pandas' columns, of which no two share a row."""
    return json.dumps({"text": {"0": "A."}} | {f"c{n}": {f"r{n}": 1} for n in range(size)}).encode()


@pytest.fixture
def small_budget(monkeypatch):
    """The same limits with lower numbers, so that a test spends them sooner."""
    monkeypatch.setattr(capped, "BASE_MEMORY", 64 * MIB)
    monkeypatch.setattr(capped, "BASE_OUTPUT", MIB)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xlsx", lambda: oversized.wide_workbook(4_000_000), "unpacks to over 200 times"),
        ("a.xlsx", lambda: oversized.wide_workbook(20_000), "row 2 has over 16,384 columns"),
        ("a.docx", lambda: oversized.word(b"<w:p/>" * 4_000_000), "unpacks to over 200 times"),
        ("a.docx", lambda: oversized.word(b"<w:p/>" * 100_001), "over 100,000 paragraphs"),
        ("a.xml", lambda: b"<article>" + b"<p/>" * 1_000_001, "1,000,000 tags"),
        ("a.csv", lambda: b"text" + b"," * 100_000, "line 1 has over 100,000 columns"),
        ("a.pdf", lambda: oversized.pdf(oversized.deflated_spaces(1000)), "512 MiB of memory"),
    ],
)
def test_a_file_past_a_limit_is_refused(name, content, message):
    with pytest.raises(UserError, match=f"^{name}.*{message}"):
        texts(name, content())


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xlsx", lambda: oversized.wide_workbook(2_000_000), "MiB of memory to read"),
        ("a.docx", lambda: oversized.word(b"<a/>x" * 1_000_000), "MiB of memory to read"),
        ("a.json", lambda: sparse_frame(5000), "MiB of memory to read"),
        ("a.parquet", lambda: oversized.repeating_parquet(MIB, 256), "MiB of memory to read"),
        ("a.parquet", lambda: oversized.repeating_parquet(1000, 10_000), "MiB of rows and text"),
        ("a.csv.gz", lambda: gzip.compress(b"text\n" + b"a\n" * 100_000), "MiB of rows and text"),
    ],
)
def test_a_file_that_spends_its_budget_is_refused(small_budget, name, content, message):
    with pytest.raises(UserError, match=f"^{name} .* over [0-9]+ {message}"):
        texts(name, content())
    assert texts("b.txt", b"The next file is read.") == ["The next file is read."]


def test_the_processor_cap_ends_a_reader_inside_c_code(monkeypatch):
    monkeypatch.setattr(capped, "BASE_SECONDS", 1)
    with pytest.raises(UserError, match=r"a\.txt takes over 1 seconds"):
        list(capped.capped(oversized.endless_reader, FileCopy("a.txt", "a.txt", b"")))


def test_glossaries_and_rating_sheets_have_the_budget_too(small_budget, tmp_path):
    (file := Location.of(tmp_path / "a.xlsx")).write_bytes(oversized.wide_workbook(1_000_000))
    with pytest.raises(UserError, match="MiB of memory to read"):
        list(read_table(file, Columns()))
    with pytest.raises(UserError, match="MiB of memory to read"):
        read_sheets([file], key=None)


def test_padding_does_not_raise_an_uploads_budget():
    padding = random.Random(0).randbytes(20 * MIB)  # a file of this size would get 1,152 MiB
    padded = oversized.pdf(oversized.deflated_spaces(1500) + padding)
    with pytest.raises(UserError, match="needs over 1,024 MiB of memory"):
        read_upload("a.pdf", padded)


def test_the_gaps_in_a_sheet_cost_nothing():
    row = b'<row r="999999999"><c t="inlineStr"><is><t>Far.</t></is></c><c r="XFD999999999"/></row>'
    [document] = read_content("a.xlsx", oversized.workbook(row), Columns())
    assert (document.text, document.place) == ("Far.", "a.xlsx, sheet 'Sheet', row 999999999")


@settings(max_examples=25)
@given(
    st.dictionaries(
        st.tuples(st.integers(1, 30), st.integers(1, 30)),
        st.text("ab 1", min_size=1)
        | st.integers(-99, 99)
        | st.booleans()
        | st.dates(datetime.date(1950, 1, 1)),
    )
)
def test_a_sheets_rows_equal_those_of_openpyxl(cells):
    book = openpyxl.Workbook()
    for (row, column), value in cells.items():
        book.active.cell(row, column, value)
    book.save(saved := io.BytesIO())
    expected = {
        (cell.row, cell.column): cell_string(cell.value)
        for row in openpyxl.load_workbook(saved).active
        for cell in row
        if cell.value is not None
    }
    [(_, rows)] = sheets(FileCopy("a.xlsx", "a.xlsx", saved.getvalue()))
    found = {(n, m): text for n, row in rows for m, text in enumerate(row, 1) if text}
    assert found == expected


def test_readers_that_overlap_or_stop_early_do_not_mix_their_rows():
    unfinished = read_content("a.csv", LONG_CSV, Columns())
    assert next(unfinished).id == "a:1"
    words = [f"Text {number}." for number in range(20)]
    with ThreadPoolExecutor(2) as threads:
        found = threads.map(lambda word: texts("b.txt", word.encode())[0], words)
    assert list(found) == words and next(unfinished).id == "a:2"
    unfinished.close()
    assert texts("c.txt", b"Last.") == ["Last."]


def test_a_gzipped_file_gets_memory_for_what_it_unpacks_to(small_budget, monkeypatch):
    monkeypatch.setattr(capped, "BASE_OUTPUT", 64 * MIB)
    rows = [{"text": f"{n} \U0001d6fc " + "A long abstract. " * 60} for n in range(10_000)]
    content = gzip.compress(json.dumps(rows, ensure_ascii=False).encode())
    assert len(texts("a.json.gz", content)) == len(rows)


def test_files_are_read_while_standard_input_is_closed(tmp_path):
    for name in ("a.txt", "b.txt"):
        (tmp_path / name).write_text("A text.")
    command = [sys.executable, "-m", "lsum_jobs", "read", *tmp_path.iterdir()]
    done = subprocess.run(command, capture_output=True, preexec_fn=lambda: os.close(0))
    assert done.stdout.count(b"A text.") == 2, done.stderr


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"Cannot read .*gone\.csv"):
        list(read_file(Location.of(tmp_path / "gone.csv"), Columns()))


def test_a_killed_reader_is_not_taken_for_a_bad_file():
    skipped = []
    documents = read_file(FileCopy("a.csv", "a.csv", LONG_CSV), Columns(), skipped.append)
    next(documents)
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            if capped.capped_child.__name__ in child.cmdline():
                child.kill()
    with pytest.raises(Failure, match=r"reading a\.csv ended with code -9"):
        list(documents)
    assert skipped == []


def test_a_busy_reader_ends_with_its_killed_parent():
    program = (
        "from oversized import endless_reader\n"
        "from lsum_core.documents.capped import capped\n"
        "from lsum_core.documents.streams import FileCopy\n"
        "for _ in capped(endless_reader, FileCopy('a', 'a', bytes(10**7))): print(flush=True)"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with psutil.Popen(
        [sys.executable, "-c", program], stdout=subprocess.PIPE, env=environment
    ) as parent:
        parent.stdout.readline()
        [child] = parent.children()
        handle = os.pidfd_open(child.pid)
        parent.kill()
    try:
        assert select.select([handle], [], [], 20)[0] == [handle]
    finally:
        os.close(handle)
