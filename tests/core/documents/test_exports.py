"""What databases and reference managers export, and what a reader leaves out. All is invented."""

import io
import json
from textwrap import fill

import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsum_core import check
from lsum_core.documents.abstracts import read_abstract
from lsum_core.documents.columns import Columns
from lsum_core.documents.prose import read_pasted
from lsum_core.documents.read import read_content
from lsum_core.documents.selection import written_text
from lsum_core.errors import UserError
from lsum_core.text.as_sent import locator
from lsum_core.text.span import Span

NAPS = "We gave 64 nurses a nap at night. Their recall rose by 12%."
TEA = "We gave 30 drivers mint tea. It did not keep them awake."


def read(name, content, columns=None):
    content = content.encode() if isinstance(content, str) else content
    return list(read_content(name, content, columns or Columns()))


RIS = (
    f"Provider: A library\n\nTY  - JOUR\nT1  - Naps\nAB  - {NAPS[:33]}\n{NAPS[34:]}\n"
    f"DO  - 10.1/naps\nER  -\n\nTY - JOUR\nTI - Tea\nAU - Ng, A\nN2 - {TEA}\nER - \n"
)
SCIENCE = (
    f"FN Web of Science\nPT J\nAU Ng, A\n   Lee, B\nTI Naps\nAB {NAPS[:33]}\n   {NAPS[34:]}\n"
    f"DI 10.1/naps\nER\n\nPT J\nTI Tea\nAB {TEA}\nER\n\nEF"
)
PUBMED = "\n\n\n".join(
    f"{number}. J Rest. 2020 Jan;{number}(2):33-\n41. doi: 10.1/{title.lower()}.\n\n{title}\n\n"
    f"Ng AB(1), de Witt C(2); Rest Group.\n\nAuthor information:\n(1)Ward 7, Nowhere.\n\n"
    f"Comment in\n    J Rest. 2021;9:5.\n\n{fill(text, 30)}\n\n\xa9 2020 The Authors.\n\n"
    f"DOI: 10.1/{title.lower()}\nPMID: 9900000{number}\n\nConflict of interest statement: None."
    for number, (title, text) in enumerate([("Naps", NAPS), ("Tea", TEA)], 1)
)
RECORDS = [{"title": "Naps", "abstractText": NAPS}, {"title": "Tea", "abstractText": TEA}]
TRIALS = [
    {
        "protocolSection": {
            "about": {"briefTitle": x["title"]},
            "more": {"briefSummary": x["abstractText"]},
        }
    }
    for x in RECORDS
]
EXPORTS = [
    ("a.ris", RIS),
    ("a.txt", RIS),
    ("a.txt", SCIENCE),
    ("a.txt", PUBMED),
    ("a.txt", f"My search\n\nTitle\tAbstract\nNaps\t{NAPS}\nTea\t{TEA}\n"),
    ("a.txt", f"Title;Abstract\nNaps;{NAPS}\nTea;{TEA}\n"),
    ("a.txt", f'PT\tTI\tAB\tSO\nJ\tNaps\t{NAPS}\t"Rest\nJ\tTea\t{TEA}\tRest"\n'),
    ("a.csv", f"Title,Source,Abstract Note\nNaps,Scopus,{NAPS}\nTea,Scopus,{TEA}\n"),
    (
        "a.json",
        json.dumps({"hits": 2, "found": {"rows": [x | {"source": "MED"} for x in RECORDS]}}),
    ),
    ("a.json", json.dumps({"studies": TRIALS, "nextPageToken": "x"})),
]


@pytest.mark.parametrize(("name", "content"), EXPORTS)
@pytest.mark.parametrize(
    ("ending", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16"), ("\r", "utf-8-sig")]
)
def test_every_export_gives_its_records_and_only_their_abstracts(name, content, ending, encoding):
    found = read(name, content.replace("\n", ending).encode(encoding))
    assert [(each.title, each.text) for each in found] == [("Naps", NAPS), ("Tea", TEA)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.ris", RIS.removesuffix("ER - \n"), "line 10: the record is cut short"),
        ("a.txt", f"%0 Journal Article\n%T Naps\n%X {NAPS}\n", "a tagged export"),
        (
            "a.txt",
            f"@article{{ng,\n title = {{Naps}},\n abstract = {{{NAPS}}}\n}}",
            "a tagged export",
        ),
        ("a.txt", f"Record #1 of 1\nID: CN-1\nTI: Naps\nAB: {NAPS}\n", "a tagged export"),
        (
            "a.txt",
            f"Title: Naps\nAbstract: {NAPS}\n\nTitle: Tea\nAbstract: {TEA}",
            "a tagged export",
        ),
        ("a.csv", "PMID,Title,Citation,First Author\n1,Naps,J Rest,Ng A\n", "has no abstracts"),
        ("a.csv", "Title,Source\nNaps,Journal of Rest and Sleep\n", "says where a record is from"),
        ("a.csv", "Title,Source\nNaps,https://example.org/naps-at-night\n", "says where a record"),
        ("a.doc", "", r"cannot read \.doc files\. Open it, and save it as \.docx\.$"),
    ],
)
def test_what_cannot_be_read_is_refused_for_what_it_is(name, content, message):
    with pytest.raises(UserError, match=message):
        read(name, content)


@pytest.mark.parametrize(
    "text",
    [
        f"Background\t{NAPS}\nResults\t{TEA}",
        f"Naps, text, and tea\n{NAPS}",
        f"AB testing: a trial\n{NAPS}",
        f"Title:\tNaps\nBy:\tNg\n{NAPS}",
        "\u2022\tNaps help\n\u2022\tTea does not",
        "It is hard. Plain language summary (PLS) quality varies.",
    ],
)
def test_prose_is_not_taken_for_an_export(text):
    assert [each.text for each in read("a.txt", text)] == [text.replace("\t", " ")]


def test_a_cochrane_export_gives_a_pair():
    parts = ["Rationale Shifts tire.", "Objectives To ask.", "Search methods We looked in 2020"]
    parts += [f"Synthesis of results {NAPS}", "Authors\u2019 conclusions Naps may help."]
    abstract = f"Abstract - {' '.join(parts)} Plain language summary Do naps help?"
    content = f"Cochrane Review ID,Abstract\nCD1,{abstract}"
    [pair] = read("a.csv", content, Columns(("text", "summary")))
    assert pair.text.split("\n")[::2] == [
        "Rationale",
        "Objectives",
        "Search methods",
        "Synthesis of results",
        "Authors\u2019 conclusions",
    ]
    assert pair.text.endswith("Naps may help.") and pair.summary == "Do naps help?"
    [stored] = read("a.csv", content, Columns(verbatim=True))
    assert stored.text == content.partition("CD1,")[2]


@pytest.mark.parametrize(
    ("field", "text"),
    [
        (
            "<jats:title>Aim</jats:title><jats:p>H<jats:sub>2</jats:sub>O &amp; tea</jats:p>",
            "Aim\nH2O & tea",
        ),
        (
            "<p>At <5 mg or >10<SUP>3</SUP>, a<b held.</p><script>x</script>",
            "At <5 mg or >10^3, a<b held.",
        ),
        ("&lt;p&gt;P &amp;lt; 0.05&lt;/p&gt;", "P < 0.05"),
        ("<b>Aim</b>\nR&D at 5&nbsp;&micro;g<br/>More", "Aim\nR&D at 5 \xb5g\nMore"),
        ('<AbstractText Label="AIM">To ask.</AbstractText>', "AIM\nTo ask."),
        ("If a<b and c>d, or p<0.05 and n>5; R&D;", "If a<b and c>d, or p<0.05 and n>5; R&D;"),
        (
            "We wrote a plain language summary For them.",
            "We wrote a plain language summary For them.",
        ),
    ],
)
def test_markup_in_a_field(field, text):
    assert read_abstract(field).text == text


@given(
    st.lists(
        st.sampled_from(["<p>", "</p>", "<i>", "<sup>", "</div>", "<br>", " 7 ", "&lt;", "<", "\n"])
    )
)
def test_no_markup_loses_a_number(pieces):
    assert read_abstract("".join(pieces)).text.count("7") == pieces.count(" 7 ")


STRUCTURED = f"Background\nShifts tire.\nResults\n{NAPS}\nConclusions\nNaps help."
BODY = "\nIntroduction\nAt length.\nMethods\nBy lot."


@pytest.mark.parametrize(
    "opening",
    [
        "Abstract\nAlso in Fran\xe7ais Deutsch",
        "SUMMARY",
        "Abstract (250 words)",
        "Abstract\nShare\nPrint",
    ],
)
def test_an_abstract_under_another_heading_or_a_stray_line(opening):
    text = f"Naps\n{opening}\n{STRUCTURED}{BODY}"
    assert read("a.txt", text)[0].text == read_pasted(text).text == STRUCTURED


def test_an_abstract_with_labels_and_no_heading():
    abstract = f"Importance: Shifts tire.\nResults: {NAPS}\nConclusions: Naps help."
    [paper] = read("a.txt", f"Naps\nA Ng\n{abstract}\nAt length.\nMethods\nBy lot.")
    assert (paper.title, paper.text) == ("Naps", abstract)


def test_the_english_abstract_is_taken_and_a_foreign_one_is_named():
    def jats(abstracts):
        return read(
            "a.xml",
            f'<article xml:lang="de"><front><article-meta>{abstracts}</article-meta></front>'
            "</article>",
        )[0]

    german = "<abstract><p>Wir gaben Tee.</p></abstract>"
    assert jats(f'{german}<abstract xml:lang="en-GB"><p>{TEA}</p></abstract>').text == TEA
    assert "not in English" in jats(german).notes[0]
    [record] = read("a.nbib", f"PMID- 1\nOAB - Wir gaben Tee.\nOABL- ger\nOAB - {TEA}\nOABL- eng\n")
    assert record.text == TEA


TABLE = [["Outcome", "Nap", "Break"], ["Nurses with headache", "17", "23"]]


def word_with_a_table():
    document = docx.Document()
    for heading, text in (("Abstract", NAPS), ("Results", "See the table.")):
        document.add_heading(heading)
        document.add_paragraph(text)
    for row, values in zip(document.add_table(2, 3).rows, TABLE, strict=True):
        for cell, value in zip(row.cells, values, strict=True):
            cell.text = value
    document.save(file := io.BytesIO())
    return file.getvalue()


ROWS = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in TABLE)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.docx", word_with_a_table()),
        (
            "a.md",
            f"# Abstract\n{NAPS}\n# Introduction\nSee.\n\n"
            f"{'|'.join(TABLE[0])}\n-|-|-\n{'|'.join(TABLE[1])}",
        ),
        ("a.csv", f"abstract\n<p>{NAPS}</p><table>{ROWS}</table>"),
        (
            "a.xml",
            f"<article><front><article-meta><abstract><p>{NAPS}</p></abstract></article-meta></front>"
            f"<floats-group><table-wrap><table>{ROWS}</table></table-wrap></floats-group></article>",
        ),
    ],
    ids=["docx", "md", "csv", "xml"],
)
def test_a_table_is_named_and_its_numbers_count_in_a_check(name, content):
    [paper] = read(name, content)
    assert paper.text.startswith(NAPS) and "17" not in paper.text and "tables" in paper.notes[0]
    found = check(
        paper, "After a nap, 17 nurses had a headache. So did 19 others.", entailment=False
    )
    assert [flag.text for flag in found.flags if flag.kind == "number"] == ["19"]


def test_a_span_is_found_again_in_the_text_as_it_was_sent():
    sent = "Naps\r\n\r\n  It  rose (by \u22122 in a cafe\u0301-\nbar). It fell.\nIt fell."
    tidied = "It rose (by -2 in a caf\xe9-bar). It fell.\nIt fell."
    locate = locator(tidied, sent)
    assert locate(Span(0, 30)).of(sent) == "It  rose (by \u22122 in a cafe\u0301-\nbar)."
    assert locate(Span(31, 39)).of(sent) == "It fell."


@pytest.mark.parametrize("label", ["LAY ABSTRACT:", "PATIENT SUMMARY:", "Plain language summary:"])
def test_a_lay_summary_never_stays_in_the_text(label):
    text = f"{NAPS} {label} Naps help."
    record = PUBMED.partition("\n\n\n")[0].replace("\n\n\xa9", f" {label} Naps help.\n\n\xa9")
    files = [("a.txt", text), ("a.csv", f"abstract\n{text}"), ("a.txt", record)]
    for each in (read_pasted(text), *(read(*file)[0] for file in files)):
        assert (each.text, each.summary) == (NAPS, "Naps help.")


def test_a_field_that_only_looks_like_an_id_or_a_title_is_none():
    [row] = read("a.txt", f"PT\tTI\tID\tAB\tDI\nJ\tNaps\tSLEEP; WORK\t{NAPS}\t10.1/naps\n")
    inner = {"nctId": "NCT1", "briefSummary": NAPS, "org": {"id": "7"}, "contact": {"title": "Dr"}}
    [trial] = read("a.json", json.dumps([{"protocol": inner}]))
    assert (row.id, trial.id, trial.title) == ("10.1/naps", "NCT1", "")


def test_a_pasted_export_is_refused_and_a_titles_number_counts():
    with pytest.raises(UserError, match="tagged export"):
        read_pasted(RIS)
    paper = read_pasted(f"A 16-week trial of naps\nAbstract\n{NAPS}")
    flags = check(paper, "The trial lasted 16 weeks.", entailment=False).flags
    assert "number" not in [flag.kind for flag in flags]


def test_a_summarys_own_file_loses_nothing():
    document = docx.Document()
    for heading in (headings := ["Key messages", "Summary", "Background", "Funding"]):
        document.add_heading(heading)
        document.add_paragraph("One point", "List Bullet")
    document.save(file := io.BytesIO())
    [summary] = read("a.docx", file.getvalue())
    assert written_text(summary) == "\n".join(f"{each}\n- One point" for each in headings)
