import csv
import gzip
import hashlib
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsum_core.documents.columns import Columns, cell_text
from lsum_core.documents.formats import FORMATS
from lsum_core.documents.read import read_all
from lsum_core.errors import UserError
from lsum_core.text.normalize import normalize

PAIRS = Columns(("text", "summary"))
EXPECTED = [("007", "Pain fell; a lot.\nIt was safe.", "It works, mostly."), ("8", "Two", "2")]
ROWS = '007,"Pain fell; a lot.\nIt was safe.","It works, mostly."\n8,Two,2\n'


def read(path, columns=PAIRS):
    return [(each.id, each.text, each.summary) for each in read_all([str(path)], columns)]


@pytest.mark.parametrize(
    "content",
    [
        f"id,text,summary\n{ROWS}",
        f"\ufeffID, Abstract ,PLS\n{ROWS}".replace("\n", "\r\n"),
        f"id,text,summary\n{ROWS}".replace("\n", "\r"),
        f"Our reviews, with text\n\n,,\nid,article,highlights\n\n{ROWS},,\n\n",
        f"Summary\nid,text,summary,,\n{ROWS}id,text,summary,,\n",
        'sep=;\nid;text;summary\n007;"Pain fell; a lot.\nIt was safe.";It works, mostly.\n8;Two;2',
        'id\ttext\tsummary\n007\t"Pain fell; a lot.\nIt was safe."\tIt works, mostly.\n8\tTwo\t2\n',
    ],
)
def test_a_csv_as_people_save_it(tmp_path, content):
    (tmp_path / "pairs.CSV").write_bytes(content.encode())
    assert read(tmp_path / "pairs.CSV") == EXPECTED


@pytest.mark.parametrize("mark", ["#N/A", "#REF!", "NA", "N/A", "n/a", "NaN", "nan", " NULL "])
def test_a_mark_for_a_missing_value_is_an_empty_cell_unless_it_is_part_of_a_text(tmp_path, mark):
    (tmp_path / "a.csv").write_text(f"id,text,pls\n1,{mark} or not,{mark}\n")
    assert read(tmp_path / "a.csv", Columns()) == [("1", f"{mark.strip()} or not", "")]


cells = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=40).filter(
    cell_text
)


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_every_format_gives_back_what_was_written(tmp_path_factory, pairs, delimiter):
    folder = tmp_path_factory.mktemp("formats")
    rows = [{"id": f"r{n}", "text": text, "summary": lay} for n, (text, lay) in enumerate(pairs)]
    with (folder / "a.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
    (folder / "b.jsonl").write_bytes(lines)
    (folder / "c.jsonl.gz").write_bytes(gzip.compress(lines))
    pq.write_table(pa.Table.from_pylist(rows), folder / "d.parquet")
    by_column = {key: [row[key] for row in rows] for key in rows[0]}
    shapes = {
        "list": rows,
        "wrapped": {"source": "PubMed", "data": rows},
        "split": {"columns": list(rows[0]), "data": [list(row.values()) for row in rows]},
        "by id": {row["id"]: {"text": row["text"], "pls": row["summary"]} for row in rows},
        "columns": by_column,
        "frame": {key: dict(enumerate(cells)) for key, cells in by_column.items()},
    }
    for name, shape in shapes.items():
        (folder / f"{name}.json").write_text(json.dumps(shape, indent=1))
    (folder / "lines.json").write_bytes(lines)
    (folder / "array.jsonl").write_text(json.dumps(rows))
    expected = [(row["id"], normalize(row["text"]), normalize(row["summary"])) for row in rows]
    assert read(folder / "*") == read(folder) == 12 * expected


@given(st.binary(max_size=200), st.sampled_from([*FORMATS, ".csv.gz", ".xml.gz"]))
def test_any_bytes_give_documents_or_a_message_naming_the_file(tmp_path_factory, junk, suffix):
    file = tmp_path_factory.mktemp("junk") / f"junk{suffix}"
    file.write_bytes(b"text,summary\n" * (suffix == ".csv") + junk)
    try:
        assert all(text and summary for _, text, summary in read(file))
    except UserError as error:
        assert file.name in str(error)


def test_a_long_cell_and_named_columns(tmp_path):
    (tmp_path / "a.csv").write_text(f"Body,Lay text,text\n{'x' * 200_000},short,other\n")
    columns = Columns(("text", "summary"), "body", "Lay Text")
    assert read(tmp_path / "a.csv", columns) == [("a:1", "x" * 200_000, "short")]


def test_a_source_column_yields_to_an_abstract(tmp_path):
    (tmp_path / "a.csv").write_text("source,abstract\nPubMed,Pain fell.\n")
    assert read(tmp_path / "a.csv", Columns()) == [("a:1", "Pain fell.", "")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"body,summary\nx,y\n", "line 1: no column is called 'text'.*'body'.*--text-col"),
        ("a.csv", b"kind,body\nArticle,y\nReview,z\n", "line 1: no column is called 'text'"),
        ("a.csv", b"text,Abstract,pls\nx,y,z\n", "could be in 'text' or 'Abstract'"),
        ("a.csv", b'text,pls\n"a\nb",c\nd,e,f\n', r"a.csv, line 4: broken row \(3 cells"),
        ("a.csv", b'text,pls\na,b\n"open,c\nd,e\n', "a.csv, line 3: broken row"),
        ("a.csv", b"text,pls\nalone\n", "a.csv, line 2: broken row"),
        ("a.csv", b"text,pls\na,b\n ,c\n", "line 3: the text is empty"),
        ("a.csv", b"text,pls\n#N/A,b\n", "line 2: the text is empty"),
        ("a.json", b"9" * 5000, "a number is too long"),
        ("a.csv", b"text,pls\n", "a.csv has no rows"),
        ("a.jsonl", b'{"text": "a", "pls": "b"}\n\n{"text": "a\n', "line 3: not valid JSON"),
        ("a.jsonl", b"[1]\n", "line 1: each line must be a JSON object"),
        ("a.jsonl", b'{"text": ["a"], "pls": "b"}\n', "line 1: 'text' must be text"),
        ("a.parquet", b"PAR1 cut short", "a.parquet is not a whole Parquet file"),
        ("a.doc", b"", "save it as .docx"),
    ],
)
def test_bad_files(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        read(tmp_path / name)


def test_overlapping_patterns_read_a_file_once(tmp_path):
    (tmp_path / "a.csv").write_text("text\nPain fell.\n")
    assert len(list(read_all([f"{tmp_path}/*.csv", f"{tmp_path}/a*"], Columns()))) == 1


def test_a_missing_file(tmp_path):
    with pytest.raises(UserError, match=r"No such file: .*nothing/\*\.csv"):
        read(tmp_path / "nothing" / "*.csv")


def test_a_workbook_as_people_save_it(tmp_path, caplog):
    book = openpyxl.Workbook()
    book.active.append(["Made in March"])
    sheet = book.create_sheet("Reviews")
    for row in (["Our reviews"], [], [None, "ID", "Abstract", "Lay_summary"], []):
        sheet.append(row)
    sheet.append([None, "007", "Pain fell; a lot._x000D_\nIt was safe.", "It works, mostly."])
    sheet.append([None, 8.0, "Two", 2])
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx") == EXPECTED
    assert "A sheet is passed over" in caplog.text and "'Sheet'" in caplog.text


def test_a_folder_reports_what_it_passes_over_and_a_bad_file_can_be_skipped(tmp_path, caplog):
    (tmp_path / "deeper").mkdir()
    for name in ("deeper/a.txt", "c.txt", "README.md", "photo.png", ".hidden.txt"):
        (tmp_path / name).write_text("Pain fell.")
    (tmp_path / "b.pdf").write_text("Not a PDF")
    with pytest.raises(UserError, match=r"b\.pdf is not a whole PDF.*--skip-bad"):
        read(tmp_path, Columns())
    assert [each.id for each in read_all([str(tmp_path)], Columns(), skip_bad=True)] == ["c", "a"]
    assert "2 file(s) are not documents: README.md, photo.png" in caplog.text
    assert "b.pdf is not a whole PDF" in caplog.text


def test_a_link_is_read_by_its_own_name(tmp_path):
    (tmp_path / "3fa9").write_text("text\nPain fell.\n")
    (tmp_path / "a.csv").symlink_to("3fa9")
    assert read(tmp_path / "a.csv", Columns()) == [("a:1", "Pain fell.", "")]


@pytest.fixture
def cached(tmp_path, monkeypatch):
    """Puts a Parquet file of one row into an offline cache of the Hub, on a branch."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)

    def put(dataset, file, row, branch="main"):
        folder, commit = tmp_path / f"datasets--{dataset.replace('/', '--')}", commit_of(branch)
        for path in (folder / "refs" / branch, folder / "snapshots" / commit / file):
            path.parent.mkdir(parents=True, exist_ok=True)
        (folder / "refs" / branch).write_text(commit)
        pq.write_table(pa.Table.from_pylist([row]), folder / "snapshots" / commit / file)

    return put


def commit_of(branch):
    return hashlib.sha1(branch.encode()).hexdigest()


@pytest.mark.parametrize(
    ("revision", "branch"),
    [
        ("", "main"),
        ("@v1.0", "v1.0"),
        (f"@{commit_of('v1.0')}", "v1.0"),
        ("@refs/pr/1", "refs/pr/1"),
        ("@refs%2Fpr%2F1", "refs/pr/1"),
        ("@refs/convert/parquet", "refs/convert/parquet"),
        ("@refs%2Fconvert%2Fparquet", "refs/convert/parquet"),
        ("@~parquet", "refs/convert/parquet"),
        ("@fix%2Ftypos", "fix/typos"),
    ],
)
def test_a_hub_path_reads_the_revision_that_it_names(cached, revision, branch):
    for each in ("main", "v1.0", "refs/pr/1", "refs/convert/parquet", "fix/typos"):
        cached("lab/pairs", "default/train@2.parquet", {"id": "1", "text": each}, each)
    for files in ("default/train@2.parquet", "default/*.parquet", "default", "default/"):
        assert read(f"hf://datasets/lab/pairs{revision}/{files}", Columns()) == [("1", branch, "")]


def test_hub_datasets_from_a_local_cache_in_their_layout(cached):
    news = {"article": "Rain fell.", "highlights": "Rain", "id": "0a"}
    cached("abisee/cnn_dailymail", "3.0.0/train-00000-of-00003.parquet", news)
    uri = "hf://datasets/abisee/cnn_dailymail/3.0.0/train-*.parquet"
    assert read(uri) == [("0a", "Rain fell.", "Rain")]

    paper = {"article": "Flies sleep.\nSleep matters.", "summary": "Lay", "title": "Flies"}
    paper |= {"section_headings": ["Abstract", "Introduction"], "keywords": ["a"], "year": 2020}
    cached("BioLaySumm/BioLaySumm2025-eLife", "data/train-00000-of-00001.parquet", paper)
    [found] = read_all(["hf://datasets/BioLaySumm/BioLaySumm2025-eLife/data/train*"], PAIRS)
    assert (found.title, found.text, found.summary) == ("Flies", "Flies sleep.", "Lay")
    assert [(each.heading, each.text) for each in found.body] == [
        ("Introduction", "Sleep matters.")
    ]

    with pytest.raises(UserError, match="Cannot download hf://datasets/a/b/c"):
        read("hf://datasets/a/b/c")
    for path in (
        "a/b/c",
        "datasets/a",
        "datasets/a/b",
        "datasets/a/b@refs/pr/1",
        "datasets/a/b@/c",
    ):
        with pytest.raises(UserError, match=f"hf://{path}.*name a dataset and one split's files"):
            read(f"hf://{path}")
