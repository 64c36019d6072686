"""What Excel and Notepad save is read, and nothing else is misread without a word."""

import gzip
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lsum_core.documents.columns import Columns
from lsum_core.documents.read import read_all, read_content, read_upload
from lsum_core.documents.streams import MIB, FileCopy, lines_of
from lsum_core.errors import UserError

SAVED = {
    "utf-8": str.encode,
    "utf-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "utf-16-le": lambda text: f"\ufeff{text}".encode("utf-16-le"),
    "utf-16-be": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
}
TEXT = "M\xe9ni\xe8re\u2019s disease: \u201c5\u201310 \xb5g\u201d at 37 \xb0C \xb1 2."
LAYOUTS = {
    "a.txt": TEXT,
    "a.md": TEXT,
    "a.story": TEXT,
    "a.source": TEXT,
    "a.csv": f"text\r\n{TEXT}\r\n",
    "a.json": json.dumps({"text": TEXT}, ensure_ascii=False),
    "a.jsonl": json.dumps({"text": TEXT}, ensure_ascii=False),
    "no-suffix": json.dumps({"text": TEXT}, ensure_ascii=False),
    "a.nbib": f"PMID- 1\r\nAB  - {TEXT}\r\n",
}
ASCII_ROWS = "".join(f"{n} {'Pain fell. ' * 500}\r\n" for n in range(500))  # several blocks


def texts(name, content):
    return [document.text for document in read_content(name, content, Columns())]


def lines(content):
    return lines_of(FileCopy("a.csv", "a.csv", content))


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", LAYOUTS)
def test_every_text_format_opens_in_every_encoding(name, saved, caplog):
    assert texts(name, SAVED[saved](LAYOUTS[name])) == [TEXT]
    assert len(caplog.records) == (saved == "windows-1252")


@pytest.mark.parametrize("text", ["caf\xe9", "\xb5g", "\xa35", "\xbd", "na\xefve", "It\u2019s"])
@pytest.mark.parametrize("saved", SAVED)
def test_a_short_file(text, saved):
    assert texts("a.txt", SAVED[saved](text)) == [text]


@pytest.mark.parametrize("sign", ["\xe9", "\xb5", "\u2019"])
@pytest.mark.parametrize("saved", SAVED)
def test_one_sign_late_in_a_large_gzipped_table(sign, saved):
    content = SAVED[saved](f"text\r\n{ASCII_ROWS}Last {sign}\r\n")
    found = texts("a.csv.gz", gzip.compress(content, 1))
    assert len(content) > 2 * MIB and (len(found), found[-1]) == (501, f"Last {sign}")


@pytest.mark.parametrize("saved", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("before", range(1, 5))
def test_a_block_may_end_within_a_character_or_a_line_ending(saved, before):
    width = 1 if saved == "utf-8" else 2
    expected = ["a" * (MIB // width - before) + "\U0001d6fc\r\n", "\u0a0a\u2028\r", "\xe9\n", "end"]
    assert list(lines(SAVED[saved]("".join(expected)))) == expected


def test_lines_come_before_the_whole_file_is_decoded():
    stream = lines(ASCII_ROWS.encode() + b"\0a\0b\0")
    assert next(stream).startswith("0 Pain")
    with pytest.raises(UserError, match="is not text"):
        list(stream)


REFUSED = {
    "a damaged byte after an accent": "caf\xe9 ".encode() + b"\xff",
    "a damaged byte before a unit": b"\xe9 " + "5 \xb5g".encode(),
    "a damaged byte among quotes": "It\u2019s \u2265 5".encode() + b" \x92",
    "a damaged byte after the mark": b"\xef\xbb\xbfcaf\xe9",
    "a damaged byte blocks later": f"caf\xe9\n{ASCII_ROWS}".encode() + b"caf\xe9 au lait",
    "a damaged byte blocks earlier": b"caf\xe9\n" + f"{ASCII_ROWS}5 \xb5g".encode(),
    "UTF-16 that is cut short": "Pain".encode("utf-16")[:-1],
    "UTF-16 with half a pair": b"\xff\xfe\x00\xd8a\x00",
    "UTF-16 without its mark": "Pain".encode("utf-16-le"),
    "UTF-32": "Pain".encode("utf-32"),
    "a picture": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    "random bytes": random.Random(0).randbytes(500),
    "Cyrillic": "Pain (\u0431\u043e\u043b\u044c) fell.".encode("cp1251"),
    "Greek": "\u03c0\u03cc\u03bd\u03bf\u03c2".encode("cp1253"),
    "Japanese": "\u75db\u307f\u306f\u6e1b\u5c11\u3057\u305f\u3002".encode("cp932"),
    "a Greek unit": "5 \u03bcg".encode("cp1253"),
    "a Macintosh's signs": "aged \u2265 65, p \u22640.05".encode("mac-roman"),
    "a Macintosh's range": "aged 5\u201310".encode("mac-roman"),
    "a DOS sign": "aged \u2265 65".encode("cp437"),
    "an old Macintosh's": "caf\xe9\r".encode("mac-roman"),
}


@pytest.mark.parametrize("name", ["a.txt", "a.source"])  # read whole, and streamed
@pytest.mark.parametrize("case", REFUSED)
def test_what_would_be_garbled_is_refused(name, case):
    with pytest.raises(UserError, match=f"^{name} is damaged, or is not text .* near .*as UTF-8"):
        texts(name, REFUSED[case])


def test_windows_1252_gets_a_warning_which_an_upload_has_in_its_notes(caplog):
    content = "Caf\xe9s of 10\xb2 m\xb2, vis-\xe0-vis 5 \xb5g".encode("cp1252")
    [note] = read_upload("a.txt", content).notes
    assert "a.txt is read as Windows-1252, which gives: \xb2 \xb5 \xe0 \xe9." in note
    assert not caplog.text
    assert texts("a.txt", content) == [content.decode("cp1252")] and note in caplog.text


def test_a_stray_nul_is_dropped():
    assert texts("a.csv", b"text\nPain\0 fell.\n") == ["Pain fell."]


def test_real_reviews_in_windows_1252_are_not_taken_for_garbled(corpora):
    reviews = read_all([str(corpora / "cochrane/test.jsonl")], Columns())
    content = "\n".join(review.text for review in reviews).encode("cp1252", "replace")
    assert not content.isascii() and "".join(lines(content)) == content.decode("cp1252")


def test_a_parquet_file_with_a_damaged_text(tmp_path):
    damaged = pa.array([b"caf\xe9"]).view(pa.string())
    pq.write_table(pa.table({"text": damaged}), tmp_path / "a.parquet")
    with pytest.raises(UserError, match=r"a\.parquet is not a whole Parquet file"):
        texts("a.parquet", (tmp_path / "a.parquet").read_bytes())
