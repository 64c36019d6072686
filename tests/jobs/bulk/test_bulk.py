"""`--out` of `lsum summarize` and `lsum check`."""

import csv
import json
from datetime import datetime

import openpyxl
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import toy_pairs, write_jsonl

from lsum_core.documents.columns import Columns
from lsum_core.documents.read import read_all
from lsum_core.documents.workbook import sheets
from lsum_core.storage import Location
from lsum_jobs.bulk.spread import in_this_process
from lsum_jobs.cli.main import main

FORMATS = ["xlsx", "csv", "jsonl", "parquet"]
EXTRACT = ["summarize", "extract", "--no-entailment"]


@pytest.fixture(autouse=True)
def no_cluster_unless_asked(request, monkeypatch):
    if "ray_cluster" not in request.fixturenames:
        monkeypatch.delenv("RAY_ADDRESS", raising=False)


def abstract(number):
    return (
        f"We included {number + 3} trials with {100 * number + 240} children. "
        "Velotrane probably reduces night cough."
    )


def backlog(count):
    return [{"Ref": f"R{n}", "Abstract": abstract(n), "Year": 2020 + n} for n in range(count)]


def table(file):
    if file.suffix == ".parquet":
        return pq.read_table(file).to_pylist()
    if file.suffix == ".jsonl":
        return [json.loads(line) for line in file.read_text().split("\n")[:-1]]
    if file.suffix == ".csv":
        with file.open(encoding="utf-8-sig", newline="") as stream:
            return list(csv.DictReader(stream))
    header, *rows = openpyxl.load_workbook(file).active.values
    return [dict(zip(header, row, strict=True)) for row in rows]


def edit(file, changes):
    """Fill cells as an editor would, given their values by row and column."""
    book = openpyxl.load_workbook(file)
    header = [cell.value for cell in book.active[1]]
    for (row, column), value in changes.items():
        book.active.cell(row + 2, header.index(column) + 1).value = value
    book.save(file)


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_row_keeps_its_columns_and_gets_a_summary_or_an_error(lsum, tmp_path, suffix):
    rows = backlog(5)
    rows[3]["Abstract"] = None
    lines = write_jsonl(file := tmp_path / "in.jsonl", rows).read_text().splitlines()
    file.write_text("\n".join([lines[0], lines[1][:30], *lines[2:]]))
    (tmp_path / "paper.pdf").write_text("Not a PDF")
    command = [*EXTRACT, file, tmp_path / "paper.pdf", "--id-column", "ref"]
    done = lsum(*command, "--out", out := tmp_path / f"out.{suffix}")
    assert done.returncode == 2 and "6 rows are in" in done.stdout and "3 row(s)" in done.stderr
    found = table(out)
    assert [row["id"] or "" for row in found] == ["R0", "in:2", "R2", "R3", "R4", ""]
    for number, fault in ((1, "line 2: not valid"), (3, "line 4: the text is empty"), (5, "PDF")):
        assert fault in found[number]["error"] and not found[number]["summary"]
    printed = lsum(*command, "--skip-bad", "--json").stdout.splitlines()
    for number, reply in zip((0, 2, 4), map(json.loads, printed), strict=True):
        row = found[number]
        assert (row["Abstract"], int(row["Year"])) == (abstract(number), 2020 + number)
        assert (row["summary"], row["model"]) == (reply["summary"], "extract") and not row["error"]
        assert float(row["grade"]) == reply["grades"]["summary"]["flesch_kincaid"]
        assert all(flag["reason"] in str(row["flags"]) for flag in reply["flags"])
    assert ("edited summary" in found[0]) == (suffix in ("xlsx", "csv"))
    assert lsum(*command, "--out", out, "--skip-bad").returncode == 0


def test_run_again_it_does_only_the_new_rows_even_with_its_output_among_its_files(lsum, tmp_path):
    command = [*EXTRACT, tmp_path, "--out", out := tmp_path / "out.csv"]
    write_jsonl(tmp_path / "in.jsonl", backlog(3))
    assert lsum(*command).returncode == 0
    write_jsonl(tmp_path / "in.jsonl", backlog(5)[::-1])
    assert "3 documents are done already" in lsum(*command).stderr
    assert [row["Ref"] for row in table(out)] == ["R4", "R3", "R2", "R1", "R0"]
    assert all(f"{n + 3} trials" in row["summary"] for n, row in enumerate(table(out)[::-1]))
    assert "done already" not in lsum(*command, "--words", 40).stderr


def test_what_is_done_when_the_work_is_stopped_is_handed_on():
    def worker(documents):
        yield next(documents)
        raise KeyboardInterrupt

    groups = in_this_process(worker, [("a", "first"), ("b", "second")])
    assert next(groups) == [("a", "first")]
    with pytest.raises(KeyboardInterrupt):
        next(groups)


def test_a_file_of_the_users_or_one_that_was_edited_is_never_replaced(lsum, tmp_path):
    file, out = write_jsonl(tmp_path / "in.jsonl", backlog(2)), tmp_path / "out.xlsx"
    assert "exists already" in lsum(*EXTRACT, file, "--out", file).stderr
    assert "ends in one of" in lsum(*EXTRACT, file, "--out", tmp_path / "out.txt").stderr
    assert lsum(*EXTRACT, file, "--out", out).returncode == 0
    edit(out, {(0, "edited summary"): "Mine."})
    done = lsum(*EXTRACT, file, "--out", out)
    assert done.returncode == 2 and "has been changed" in done.stderr
    assert table(out)[0]["edited summary"] == "Mine."


def test_the_editors_sheet_goes_back_in_and_an_unread_draft_does_not(lsum, tmp_path):
    rows = [row | {"Summary": "Last year's."} for row in backlog(3)]
    lsum(*EXTRACT, write_jsonl(tmp_path / "in.jsonl", rows), "--out", out := tmp_path / "a.xlsx")
    edit(out, {(0, "edited summary"): "- We found 99 trials.", (1, "review status"): "approved"})
    drafts = [row["lsum summary"] for row in table(out)]
    pairs = list(read_all([str(out)], Columns(("text", "summary"))))
    assert [each.summary for each in pairs] == ["- We found 99 trials.", drafts[1]]

    named = read_all([str(out)], Columns(("text", "summary"), summary="Summary"))
    assert [each.summary for each in named] == [pairs[0].summary, drafts[1], "Last year's."]

    checked = lsum("check", out, "--no-entailment", "--out", tmp_path / "b.csv")
    assert "3 summaries" in checked.stdout
    found = table(tmp_path / "b.csv")
    assert [row["lsum truth flags"] for row in found] == ["1", "0", "0"]
    assert "Number: \u201c99" in found[0]["lsum flags"]
    again = read_all([str(tmp_path / "b.csv")], Columns(("text", "summary")))
    assert [each.summary for each in again] == [each.summary for each in pairs]

    # An approval was of the draft that is now replaced.
    lsum(*EXTRACT, out, "--words", 20, "--out", tmp_path / "c.xlsx")
    assert len(list(read_all([str(tmp_path / "c.xlsx")], Columns(("text", "summary"))))) == 1


def test_drafts_in_a_table_with_no_editors_are_said_to_be_unreviewed(lsum, tmp_path):
    for number, name in enumerate("ab"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "abstract.txt").write_text(abstract(number))
    lsum(*EXTRACT, tmp_path / "a", tmp_path / "b", "--out", out := tmp_path / "out.jsonl")
    for each in read_all([str(out)], Columns(("text", "summary"))):
        assert "lsum's own draft" in each.notes[0] and not each.identifiers
    assert "is to be read too" in lsum(*EXTRACT, out, tmp_path / "a", "--out", out).stderr


def test_tables_and_papers_share_one_column_of_texts(lsum, tmp_path):
    (tmp_path / "a.csv").write_text(f"Abstract,Note,Note,\n{abstract(0)},x,y,z\n")
    (tmp_path / "b.txt").write_text(abstract(1))
    lsum(*EXTRACT, tmp_path / "a.csv", tmp_path / "b.txt", "--out", out := tmp_path / "out.csv")
    assert [table(out)[0][name] for name in ("Note", "Note (2)", "column 4")] == ["x", "y", "z"]
    assert [each.text for each in read_all([str(out)], Columns())] == [abstract(0), abstract(1)]


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_numbers_and_dates_keep_their_types(lsum, tmp_path, suffix):
    book = openpyxl.Workbook()
    book.active.append(["id", "text", "When", "Cost", "Mixed"])
    book.active.append(["007", abstract(0), datetime(2026, 3, 1), 2.5, 1])
    book.active.append(["008", abstract(1), None, 3, "one"])
    book.save(tmp_path / "in.xlsx")
    lsum(*EXTRACT, tmp_path / "in.xlsx", "--out", out := tmp_path / f"out.{suffix}")
    first, second = table(out)
    assert (first["id"], first["When"], first["Cost"]) == ("007", datetime(2026, 3, 1), 2.5)
    assert (second["When"], second["Cost"], second["Mixed"]) == (None, 3, "one")


AWKWARD = ["=1+1", "@SUM(A1)", "-5", "#N/A", "\x01\r", "_x000D_", "\ud800"]


@settings(max_examples=4)
@given(st.lists(st.text(max_size=20), max_size=8))
def test_text_stays_text(tmp_path_factory, notes):
    folder, notes = tmp_path_factory.mktemp("text"), [*AWKWARD, *notes]
    file = write_jsonl(folder / "in.jsonl", [{"text": abstract(0), "=Note": x} for x in notes])
    for suffix in FORMATS:
        assert main([*EXTRACT, str(file), "--out", str(folder / f"out.{suffix}")]) == 0
    cells = [cell for row in openpyxl.load_workbook(folder / "out.xlsx").active for cell in row]
    assert {cell.data_type for cell in cells} <= {"s", "n", "inlineStr"}
    [(_, rows)] = sheets(Location.of(folder / "out.xlsx"))
    assert [row[2] for _, row in rows] == ["=Note", *notes]
    assert [row["'=Note"] for row in table(folder / "out.csv")[:3]] == ["'=1+1", "'@SUM(A1)", "-5"]
    assert [row["=Note"] for row in table(folder / "out.jsonl")] == notes


def test_a_row_is_as_tall_as_its_text(lsum, tmp_path):
    rows = backlog(2)
    rows[1]["Notes"] = "A line.\n" * 20
    lsum(*EXTRACT, write_jsonl(tmp_path / "in.jsonl", rows), "--out", out := tmp_path / "out.xlsx")
    heights = openpyxl.load_workbook(out).active.row_dimensions
    assert 30 <= heights[2].height < 20 * 15 <= heights[3].height


def test_a_text_that_no_cell_holds_is_marked_as_cut(lsum, tmp_path):
    file = write_jsonl(tmp_path / "in.jsonl", [{"text": abstract(0), "Body": "x" * 40_000}])
    lsum(*EXTRACT, file, "--out", out := tmp_path / "out.xlsx")
    assert len(cell := table(out)[0]["Body"]) == 32_767 and cell.endswith("fit into a cell.]")


@pytest.mark.usefixtures("ray_cluster")
def test_two_workers_write_what_one_process_does(lsum, tiny_bart, tmp_path, monkeypatch):
    rows = [{"id": each["id"], "text": each["text"]} for each in toy_pairs(12)]
    command = ["summarize", tiny_bart, write_jsonl(tmp_path / "in.jsonl", rows), "--no-entailment"]
    command += ["--device=cpu", "--precision=fp32", "--max-tokens=8", "--no-repair"]
    done = lsum(*command, "--workers", 2, "--out", tmp_path / "a.jsonl")
    assert done.returncode == 0 and "2 worker(s)" in done.stderr
    monkeypatch.delenv("RAY_ADDRESS")
    assert "worker" not in lsum(*command, "--out", tmp_path / "b.jsonl").stderr
    assert table(tmp_path / "a.jsonl") == table(tmp_path / "b.jsonl")


def test_clean_frees_the_parts_and_the_table_stays(lsum, tmp_path):
    command = [
        *EXTRACT,
        write_jsonl(tmp_path / "in.jsonl", backlog(2)),
        "--out",
        tmp_path / "a.csv",
    ]
    lsum(*command)
    assert "a.csv.parts" in lsum("clean", tmp_path, "--yes").stdout
    assert len(table(tmp_path / "a.csv")) == 2 and "Nothing" in lsum("clean", tmp_path).stdout
    assert lsum(*command).returncode == 0
