"""The real corpora, where LSUM_CORPORA has them."""

import re

import pytest

from lsum_core.documents.columns import Columns
from lsum_core.documents.document import joined
from lsum_core.documents.read import read_any


def read(path):
    return list(read_any([str(path)], Columns()))


def trigrams(text):
    words = re.findall(r"\w+", text.casefold())
    return set(zip(words, words[1:], words[2:], strict=False))


@pytest.mark.parametrize(
    ("path", "documents", "texts", "summaries"),
    [
        ("cochrane/train.jsonl", 5189, 5189, 5189),
        ("cochrane/unfiltered.jsonl", 228, 228, 228),
        ("cochrane_paragraphs", 200, 200, 200),
        ("elife/*.jsonl", 1415, 1415, 1415),
        ("elife/jats", 60, 60, 60),
        ("elife/jats_no_digest", 5, 4, 0),
        ("elife/jats_later", 2, 2, 1),
        ("plos", 20, 20, 20),
        ("pubmed/cohen2006", 9698, 9698 - 1096, 0),
        ("pubmed/pubmedqa", 1000, 1000, 0),
        ("pubmed/efetch_xml", 9, 8, 0),
        ("pubmed/medline", 82, 77, 0),
        ("cnn_dailymail", 1120, 1120, 1120),
        ("scisummnet", 253, 251, 253),
    ],
)
def test_counts(corpora, path, documents, texts, summaries):
    found = read(corpora / path)
    assert len(found) == documents
    assert sum(bool(each.text) for each in found) == texts
    assert sum(bool(each.summary) for each in found) == summaries


def test_scisummnet_notes_a_missing_abstract(corpora):
    assert sum(bool(each.notes) for each in read(corpora / "scisummnet")) == 22


@pytest.mark.parametrize("folder", ["elife/jats", "plos"])
def test_a_lay_summary_never_stays_in_the_source(corpora, folder):
    for paper in read(corpora / folder):
        source = joined(paper.sections)
        assert not any(line in source for line in paper.summary.split("\n") if len(line) > 80)
        assert not re.search(r"^DOI|Decision letter", f"{source}\n{paper.summary}", re.M)


@pytest.mark.parametrize("name", ["PMC4521097", "pone.0115884", "trials-16-1"])
def test_a_pdf_reads_like_its_xml(corpora, name):
    [pdf], [xml] = (read(corpora / f"pdf/{name}.{suffix}") for suffix in ("pdf", "xml"))
    assert pdf.title == xml.title
    for ours, theirs in [(pdf.text, xml.text), (joined(pdf.body), joined(xml.body))]:
        shared = len(trigrams(ours) & trigrams(theirs))
        assert shared >= 0.9 * max(len(trigrams(ours)), len(trigrams(theirs)))
