"""A bad row costs no other, and every row that is lost is named."""

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsum_core.documents.columns import Columns
from lsum_core.documents.document import BadRow
from lsum_core.documents.filters import Condition
from lsum_core.documents.formats import documents_of
from lsum_core.documents.read import read_all
from lsum_core.documents.streams import FileCopy
from lsum_core.errors import UserError


def outcomes(name, content, columns=None):
    found = documents_of(FileCopy(name, name, content), columns or Columns())
    return [str(each) if isinstance(each, BadRow) else each.text for each in found]


def line(cells, quoting=csv.QUOTE_MINIMAL):
    csv.writer(text := io.StringIO(), quoting=quoting).writerow(cells)
    return text.getvalue().encode()


TEXTS = [
    "Pain fell.",
    "Caf\xe9s, and 5 \xb5g.",
    'A "big" trial.',
    "Aims\nIn adults, pain fell.\nEnd.",
]
BROKEN_CSV = [
    b'x,"It is never closed\r\n',
    b'x,"A 5" needle was used"\r\n',
    b'x,"Aims\nA 5" needle.\nIn adults, pain fell.\nEnd."\r\n',
    b"x,one,too many\r\n",
    b"x,A bad \x81 byte\r\n",
    b'x,"Aims\nA bad \x9d byte"\r\n',
]


@given(
    st.lists(st.sampled_from(TEXTS), min_size=1, max_size=6),
    st.sampled_from(BROKEN_CSV),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.data(),
)
def test_a_broken_csv_row_is_named_and_its_neighbours_are_read(texts, broken, quoting, data):
    at, rows = data.draw(st.integers(0, len(texts))), [line(["r", x], quoting) for x in texts]
    above = b"".join([b"id,text\r\n", *rows[:at]])
    found = outcomes("a.csv", above + broken + b"".join(rows[at:]))
    assert found.pop(at).startswith(f"a.csv, line {len(above.splitlines()) + 1}")
    assert found == texts


@pytest.mark.parametrize(
    "broken",
    [b'{"text": "cut', b"[1]", b'{"text": 5}', b'{"text": "\x81"}'],
)
@pytest.mark.parametrize("at", [0, 9, 28])
def test_a_broken_json_line_is_named_and_its_neighbours_are_read(broken, at):
    texts = [f"Trial {n} gave 5 \xb5g." for n in range(28)]
    lines = [json.dumps({"text": each}, ensure_ascii=False).encode() for each in texts]
    found = outcomes("a.jsonl", b"\n".join([*lines[:at], broken, *lines[at:]]))
    assert found.pop(at).startswith(f"a.jsonl, line {at + 1}") and found == texts


def test_the_first_json_line_may_lack_its_text():
    assert outcomes("a.jsonl", b'{"id": 1}\n{"id": 2, "text": "Yes."}') == ["", "Yes."]
    assert outcomes("a.jsonl", b'{"source": "It is known."}\n{"text": "Yes."}') == ["", "Yes."]
    assert outcomes("a.jsonl", b'{"abstract": "One."}\n{"text": "Two."}') == ["One.", "Two."]


def test_skipping_names_the_row_and_keeps_the_ids_of_the_rest(tmp_path, caplog):
    (file := tmp_path / "a.jsonl").write_text('{"text": "A."}\n{"te\n{"text": "C."}\n')
    assert [each.id for each in read_all([str(file)], Columns(), skip_bad=True)] == ["a:1", "a:3"]
    assert "A row is skipped" in caplog.text and "line 2" in caplog.text


SHEET = b"Ref,id,text,Status\nR1,1,A., approved\nR2,2,B.,Rejected\nR3,3,C.,\nR4,4,D.,Done\n"


@pytest.mark.parametrize(
    ("conditions", "ids"),
    [
        (["status=Approved"], ["R1"]),
        (["Status = Approved", "Status=done"], ["R1", "R4"]),
        (["Status!=Rejected", "Status!="], ["R1", "R4"]),
        (["Status=Approved", "id=2"], []),
    ],
)
def test_rows_are_chosen_by_a_columns_value(tmp_path, conditions, ids):
    (file := tmp_path / "a.csv").write_bytes(SHEET)
    columns = Columns(id="ref", where=tuple(map(Condition.parse, conditions)))
    assert [each.id for each in read_all([str(file)], columns)] == ids


def test_a_named_column_must_be_in_one_of_the_files(tmp_path, caplog):
    (tmp_path / "a.csv").write_bytes(SHEET)
    (tmp_path / "old.csv").write_text("id,text\n9,Old.\n")
    columns = Columns(id="Ref", where=(Condition.parse("Status=Done"),))
    assert [each.id for each in read_all([str(tmp_path)], columns)] == ["R4", "9"]
    assert "'Status' in old.csv, so every row is taken" in caplog.text
    for files in (tmp_path, tmp_path / "a.csv"):
        with pytest.raises(UserError, match=r"no column is called 'state'.*--where"):
            list(read_all([str(files)], Columns(where=(Condition.parse("State=Done"),))))
