"""One invented paper in every format, and what is particular to each."""

import gzip
import io
import zipfile
from itertools import chain
from textwrap import fill, wrap

import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reportlab.pdfgen.canvas import Canvas

from lsum_core.documents.columns import Columns
from lsum_core.documents.document import Section
from lsum_core.documents.read import read_any, read_content
from lsum_core.documents.selection import is_complete, select
from lsum_core.errors import UserError

TITLE = "Naps and recall in night workers"
ABSTRACT = "We asked whether a short nap helps night workers to remember. Recall rose by 12%."
OPENING = "Night work harms memory, and few remedies have been tested in the workplace itself."
AIM = "Here we test one remedy, a nap of twenty minutes, in a trial of nurses on long shifts."
METHODS = "Nurses were assigned by lot to a nap or to a quiet break, and then learnt word lists."
CONCLUSION = "A nap is cheap and seems to help, though the trial was small and was not blinded."
LAY = "Napping may help."
BODY = [("Introduction", [OPENING, AIM]), ("Methods", [METHODS]), ("Conclusions", [CONCLUSION])]
PARTS = [
    ("Abstract", [ABSTRACT]),
    ("Plain language summary", [LAY]),
    *BODY,
    ("References", ["Sleep and its uses. 2004."]),
]


def one(name, content):
    [document] = read_content(
        name, content.encode() if isinstance(content, str) else content, Columns()
    )
    return document


def as_text():
    parts = ("\n\n".join([name, *(fill(p, 60) for p in ps)]) for name, ps in PARTS)
    return "\n\n".join([TITLE, *parts]).replace("\n", "\r\n")


def as_markdown():
    parts = ("\n\n".join([f"## {name}", *(fill(p, 30) for p in ps)]) for name, ps in PARTS)
    text = "\n\n".join([f"---\nlang: en\n---\n# {TITLE}", *parts])
    return text.replace("cheap", "*[cheap](x)*").replace(
        "## Conc", "a | b\n--|--\n1 | 2\n\n## Conc"
    )


def as_word(styled):
    document = docx.Document()
    for level, (name, paragraphs) in [(0, (TITLE, [])), *((1, part) for part in PARTS)]:
        if styled:
            document.add_heading(name, level)
        else:
            document.add_paragraph().add_run(name).bold = True
        for paragraph in paragraphs:
            document.add_paragraph(paragraph)
        document.add_paragraph("Figure 1", style="Caption")
    document.save(file := io.BytesIO())
    return file.getvalue()


def as_jats():
    body = "".join(
        f"<sec><label>1</label><title>{name}</title>"
        + "".join(
            f'<p>{p[:-1]} [<xref ref-type="bibr">3</xref>,<xref ref-type="bibr">4</xref>].'
            "<fig><caption><p>A caption.</p></caption></fig></p>"
            for p in paragraphs
        )
        + "</sec>"
        for name, paragraphs in BODY
    )
    return f"""<article><front><article-meta>
      <title-group><article-title>{TITLE}</article-title></title-group>
      <abstract abstract-type="toc"><p>A teaser.</p></abstract>
      <abstract><p>{ABSTRACT}</p><p><bold>DOI:</bold> http://dx.doi.org/10.1/a.001</p></abstract>
      <abstract abstract-type="executive-summary"><title>Digest</title><p>{LAY}</p></abstract>
      </article-meta></front><body>{body}</body><back><ref-list><ref>Sleep</ref></ref-list></back>
      <sub-article><body><p>A reviewer's remark.</p></body></sub-article></article>"""


def as_pdf(**options):
    """Two columns on each of three pages, drawn row by row across both."""
    lines = []
    for name, paragraphs in PARTS:
        lines += [("Helvetica-Bold", 0, name)]
        for paragraph in paragraphs:
            rows = wrap(paragraph, 38)
            lines += [("Helvetica", 10 * (not n), row) for n, row in enumerate(rows)]
    canvas = Canvas(file := io.BytesIO(), **options)
    canvas.setFont("Helvetica-Bold", 18)
    canvas.drawString(150, 740, TITLE)
    for page in range(3):
        canvas.setFont("Helvetica", 10)
        canvas.drawString(60, 810, f"Journal of Rest 12:{page + 1}")
        canvas.drawString(290, 30, str(page + 1))
        for row in range(4):
            for column, left in enumerate((60, 320)):
                for font, indent, text in lines[8 * page + 4 * column + row :][:1]:
                    canvas.setFont(font, 10)
                    canvas.drawString(left + indent, 690 - 12 * row, text)
        canvas.setFont("Helvetica", 7)
        canvas.drawString(60, 400, "A note in small print.")
        canvas.showPage()
    canvas.save()
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", as_text),
        ("a.md", as_markdown),
        ("a.md", lambda: as_markdown().replace("\n", " \r").replace("# ", "#\xa0")),
        ("a.docx", lambda: as_word(styled=True)),
        ("a.docx", lambda: as_word(styled=False)),
        ("a.xml", as_jats),
        ("a.nxml.gz", lambda: gzip.compress(as_jats().encode())),
        ("a.xml", lambda: as_jats().replace("<article>", '<article xmlns="urn:jats">')),
        ("a.pdf", as_pdf),
        ("stdin", as_pdf),
        ("stdin", as_text),
    ],
)
def test_every_format_gives_the_same_paper(name, content):
    paper = one(name, content())
    assert (paper.title, paper.text, paper.summary) == (TITLE, ABSTRACT, LAY)
    assert [(each.heading, each.text.split("\n")) for each in paper.body] == BODY


@pytest.mark.parametrize(
    ("selection", "parts"),
    [
        ("abstract", [ABSTRACT]),
        ("abstract+intro", [ABSTRACT, OPENING]),
        ("abstract+whole-intro", [ABSTRACT, OPENING, AIM]),
        ("abstract+intro+conclusion", [ABSTRACT, OPENING, CONCLUSION]),
    ],
)
def test_the_selections_of_yu_et_al(selection, parts):
    chosen = select(one("a.xml", as_jats()), selection)
    left_out = "Left out of its text: boxes, figures and captions, references."
    left_out += " A check of the whole paper reads the boxes."
    assert (chosen.text.split("\n"), chosen.notes) == (parts, (left_out,))


def test_a_selection_says_what_it_did_without():
    odd = one(
        "a.xml", as_jats().replace("Introduction", "Main").replace("Conclusions", "Discussion")
    )
    chosen = select(odd, "abstract+intro+conclusion")
    assert chosen.text.split("\n") == [ABSTRACT, OPENING, CONCLUSION] and not is_complete(odd)
    assert [note.partition(",")[0] for note in chosen.notes[1:]] == [
        "No introduction was found",
        "No conclusion was found",
    ]
    bare = select(one("a.txt", f"Introduction\n{OPENING}"), "abstract")
    assert bare.text == f"Introduction\n{OPENING}" and "No abstract" in bare.notes[0]


def test_a_structured_abstract_ends_where_the_body_starts():
    abstract = "Background\nWhy.\nMethods\nHow.\nConclusions\nSo."
    paper = one("a.txt", f"Abstract\n{abstract}\nKeywords: sleep\nBackground\nAt length.")
    assert (paper.text, paper.body) == (abstract, [Section("Background", "At length.", 1)])
    assert one("a.txt", abstract).text == abstract


@pytest.mark.parametrize(
    "abstract",
    [
        "We did a trial.\nResults\nIt rose.\nConclusions\nSo.",
        "Objectives\nTo ask.\nBackground\nWhy.\nFunding\nNone.\nConclusions\nSo.",
    ],
)
def test_an_abstract_runs_to_its_conclusions(abstract):
    assert one("a.txt", f"Title\nAbstract\n{abstract}\nIntroduction\nAt length.").text == abstract


def test_a_text_that_is_no_paper_loses_nothing():
    text = "We asked.\nAbstract Reasoning fell.\nFunding\nNone.\nHow sure are we?\nFairly."
    assert one("a.txt", text).text == text


def test_markdown_keeps_numbers():
    text = "2*10^5 and 3*10^6, IC<sub>50</sub>5<br>*two*\n\n120. That is all\n\n<div>Boxed</div>"
    assert one("a.md", text).text == "2*10^5 and 3*10^6, IC50 5\ntwo\n120. That is all\nBoxed"


def test_a_lay_summary_may_come_first():
    lay = f'<abstract abstract-type="summary"><p>{LAY}</p></abstract>'
    main = f'<abstract abstract-type="main"><p>{ABSTRACT}</p></abstract>'
    paper = one(
        "a.xml", f"<article><front><article-meta>{lay}{main}</article-meta></front></article>"
    )
    assert (paper.text, paper.summary) == (ABSTRACT, LAY)


def pubmed(abstract, doctype=""):
    return f"""{doctype}<PubmedArticleSet><PubmedArticle><MedlineCitation><PMID>0123</PMID>
      <Article><ArticleTitle>On <i>naps</i></ArticleTitle><Abstract>{abstract}</Abstract></Article>
      </MedlineCitation></PubmedArticle></PubmedArticleSet>"""


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("5 x 10<sup>&#8722;3</sup> mg/m<sup>2</sup>", "5 x 10^-3 mg/m^2"),
        ("the 2<sup>nd</sup> FEV<sub>1</sub>, <i>P</i>&lt;0.05", "the 2nd FEV1, P<0.05"),
        ("log<sub>10</sub>5 and 10<sup>2</sup>3", "log10 5 and 10^2 3"),
        ("<math><msup><mn>10</mn><mn>6</mn></msup></math>", "10^6"),
        ("<math><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", "1/2"),
        ('m<sup>2<xref ref-type="bibr">3</xref></sup>', "m^2"),
        ("<inline-formula><tex-math>$$p=0.03$$</tex-math></inline-formula>", "p=0.03"),
        ('in 12<sup><xref ref-type="bibr">7</xref></sup> trials', "in 12 trials"),
    ],
)
def test_markup_keeps_a_numbers_meaning(markup, text):
    assert one("a.xml", pubmed(f"<AbstractText>{markup}</AbstractText>")).text == text


def test_medline_equals_pubmed_xml():
    parts = '<AbstractText Label="AIM">To ask.</AbstractText><AbstractText Label="RESULTS">It'
    xml = one("a.xml", pubmed(parts + " rose (CI: 1 to 2).</AbstractText>"))
    medline = "\nPMID- 0123\nTI  - On\n      naps\n"
    medline += "AB  - AIM: To ask. RESULTS: It rose\n      (CI: 1 to 2).\n"
    assert one("a.nbib", medline) == one("a.txt", medline) == xml
    assert one("a.nbib", medline.replace("TI  -", "TI\xa0 \u2013")) == xml
    assert (xml.id, xml.text) == ("0123", "AIM\nTo ask.\nRESULTS\nIt rose (CI: 1 to 2).")


def test_no_entity_is_fetched(tmp_path):
    (secret := tmp_path / "secret").write_text("hidden")
    doctype = f'<!DOCTYPE a SYSTEM "{secret.as_uri()}" [<!ENTITY x SYSTEM "{secret.as_uri()}">]>'
    document = one("a.xml", pubmed("<AbstractText>&x; 1&ndash;2</AbstractText>", doctype))
    assert document.text == "&x; 1\u20132"


def test_word_keeps_exponents_and_accepts_tracked_changes():
    document = docx.Document()
    paragraph = document.add_paragraph("Up to 10")
    paragraph.add_run("5").font.superscript = True
    for tag, text in (("del", " rats"), ("ins", " cells.")):
        run = paragraph.add_run(text)._r
        paragraph._p.append(change := docx.oxml.OxmlElement(f"w:{tag}"))
        change.append(run)
    namespaces = docx.oxml.ns.nsdecls("w", "m")
    paragraph.add_run(" 12")
    for xml in (
        f'<w:r {namespaces}><w:sym w:font="Symbol" w:char="F0B1"/></w:r>',
        f"<m:oMath {namespaces}><m:r><m:t>4 </m:t></m:r></m:oMath>",
    ):
        paragraph._p.append(docx.oxml.parse_xml(xml))
    paragraph.add_run("m").font.name = "Symbol"
    paragraph.add_run("unseen").font.hidden = True
    paragraph.add_run("g")
    document.save(file := io.BytesIO())
    assert one("a.docx", file.getvalue()).text == "Up to 10^5 cells. 12±4 μg"


def pdf_of(*lines, pages=1):
    canvas = Canvas(file := io.BytesIO())
    for _ in range(pages):
        text = canvas.beginText(60, 600)
        for line in lines:
            base, _, exponent = line.partition("^")
            text.setFont("Helvetica", 10)
            text.textOut(base)
            text.setFont("Helvetica", 6, leading=12)
            text.setRise(4)
            text.textOut(exponent)
            text.setRise(0)
            text.textLine()
        canvas.drawText(text)
        canvas.rect(10, 10, 50, 50)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def test_a_pdfs_hyphens_and_exponents():
    lines = [
        "In a long-term trial the inter-",
        "vention had long-",
        "term gains in 10-",
        "20 of 10^5",
    ]
    expected = "In a long-term trial the intervention had long-term gains in 10-20 of 10^5"
    assert one("a.pdf", pdf_of(*lines)).text == expected
    lines = ["The change in both short-", "and long-term scores was -", "3.5 points."]
    expected = "The change in both short- and long-term scores was -3.5 points."
    assert one("a.pdf", pdf_of(*lines)).text == expected


def zipped(size):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", b" " * size)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.pdf", pdf_of, "a.pdf has no text: it looks scanned"),
        ("a.pdf", lambda: as_pdf(encrypt="secret"), "a.pdf is locked"),
        ("a.pdf", lambda: pdf_of(pages=1001), "over 1,000 pages"),
        ("a.docx", lambda: zipped(26 << 20), "a.docx unpacks to over 25 MiB"),
        ("a.docx", lambda: zipped(1), "a.docx is not a whole Word document"),
        ("a.xlsx", lambda: b"\xd0\xcf\x11\xe0", "locked with a password"),
        ("a.txt", lambda: b"a" * (11 << 20), "over the 10 MiB"),
        ("a.jsonl.gz", lambda: gzip.compress(b" " * (40 << 20), 9), "over 200 times its size"),
        ("a.json", lambda: "[" * 100_000, "nested too deeply"),
        ("a.xml", lambda: "<article>" + "<p>" * 300, "not well-formed XML: Excessive depth"),
        ("a.xml", lambda: "<html/>", "XML of an unknown kind, <html>"),
        ("a.nbib", lambda: "TY  - JOUR", "line 1: a MEDLINE record must start"),
    ],
)
def test_refusals(name, content, message):
    with pytest.raises(UserError, match=message):
        one(name, content())


@given(st.data(), st.sampled_from([("a.xml", as_jats().encode()), ("a.pdf", as_pdf(invariant=1))]))
def test_a_damaged_file_gives_a_paper_or_a_message(data, file):
    name, content = file
    start = data.draw(st.integers(0, len(content)))
    damaged = content[:start] + data.draw(st.binary(max_size=4)) + content[start + 4 :]
    try:
        assert all(each.id.startswith("a") for each in read_content(name, damaged, Columns()))
    except UserError as error:
        assert name in str(error)


@pytest.mark.parametrize("layout", ["S1/{}", "S1/{}-S1.txt", "S1_{}", "S1_{}.TXT"])
def test_cl_laysumm(tmp_path, layout):
    def paragraph(text):
        return ["PARAGRAPH", *text.replace(". ", ".\n").split("\n")]

    body = [x for name, ps in BODY for x in ("SECTION", name.upper(), *chain(*map(paragraph, ps)))]
    (tmp_path / "S1").mkdir()
    for kind, lines in [
        ("FULLTEXT", body),
        ("ABSTRACT", paragraph(ABSTRACT)),
        ("LAYSUMM", paragraph(LAY)),
    ]:
        content = "\n\n".join(["10.1/s1", kind, "TITLE", TITLE, *lines])
        (tmp_path / layout.format(kind)).write_text(content)
    [paper] = read_any([str(tmp_path)], Columns())
    assert (paper.id, paper.title, paper.summary) == ("S1", TITLE, LAY)
    chosen = select(paper, "abstract+intro+conclusion")
    assert chosen.text.split("\n") == [ABSTRACT, OPENING, CONCLUSION]


def test_aligned_files_and_stories(tmp_path):
    (tmp_path / "a.source").write_text("One\u2028line.\nTwo.\n\n")
    (tmp_path / "a.target").write_text("1\r\n2")
    (tmp_path / "b.story").write_text("Rain fell.\n\n@highlight\n\nRain\n\n@highlight\n\nWet")
    found = [(d.id, d.text, d.summary) for d in read_any([f"{tmp_path}/*"], Columns())]
    assert found == [
        ("a:1", "One\nline.", "1"),
        ("a:2", "Two.", "2"),
        ("b", "Rain fell.", "Rain\nWet"),
    ]
    (tmp_path / "a.target").write_text("1\n")
    with pytest.raises(UserError, match=r"a\.source has 2 and .*a\.target has 1"):
        list(read_any([f"{tmp_path}/a.source"], Columns()))
