"""A journal's article in JATS, as eLife, PLOS and PubMed Central publish it."""

import re
from collections.abc import Iterator
from dataclasses import replace

from lsum_core.documents.document import ABSTRACT, Document, Section, joined, paper
from lsum_core.documents.markup import NOT_PROSE, Element, plain
from lsum_core.documents.omitted import BOXES, FIGURES, TABLES, Omitted, table_lines
from lsum_core.text.headings import role_of

_LAY_TYPE = re.compile(r"summary|digest|^lay|plain")
_TEASER_TYPE = re.compile(r"toc|teaser|graphical|highlights|precis|short|key|video|editor|synopsis")
_DOI_LINE = re.compile(r"(DOI: ?)?(https?://(dx\.)?doi\.org/)?10\.\d+/\S+", re.I)
_TITLE = "title | caption/title"
_FOREIGN_TITLE = re.compile("r[e\xe9]sum|zusammenfassung|riassunto|samenvatting|streszcz", re.I)
_OTHER_PARTS = {
    FIGURES: ("fig",),
    "references": ("ref-list", "refgrp"),
    "formulas": ("disp-formula",),
    "footnotes": ("fn-group",),
    "appendices": ("app", "supplementary-material"),
    "statements such as funding": ("ack",),
}
_ARTICLE_IDS = ("doi", "pmid", "pmcid", "pmc")


def read_article(article: Element, name: str, place: str) -> Document:
    abstracts: list[list[Section]] = []
    lay: list[list[Section]] = []
    found = article.xpath("front/article-meta/abstract | front/article-meta/trans-abstract")
    found += article.xpath("sub-article[@article-type='translation']/front-stub/abstract")
    english = list(filter(_is_english, found))
    is_foreign, found = bool(found and not english), english or found
    found = [each for each in found if not _TEASER_TYPE.search(each.get("abstract-type", ""))]
    for abstract in found:
        kind, role = abstract.get("abstract-type", ""), role_of(plain(abstract.find("title")))
        is_ordinary = kind == "summary" and len(found) == 1  # Some journals call an abstract so.
        is_lay = role == "lay summary" or (_LAY_TYPE.search(kind) and not is_ordinary)
        (lay if is_lay else abstracts).append(_abstract_sections(abstract))
    # Some journals put the lay summary inside the abstract, or into the body.
    for section in article.xpath("front/article-meta/abstract//sec | body//sec | body//boxed-text"):
        if role_of(plain(next(iter(section.xpath(_TITLE)), None))) == "lay summary":
            lay.append(_abstract_sections(section))

    body = [s for each in article.iterfind("body") for s in _sections(each, level=0)]
    for section in article.iterfind("back/sec"):  # Some journals put the methods there.
        if role_of(plain(section.find("title"))) == "methods":
            body += _sections(section, level=1)
    ids = {
        each.get("pub-id-type"): plain(each) for each in article.findall("front/*/article-id")[::-1]
    }
    titles = article.xpath(
        "front/article-meta/title-group//*[self::article-title or self::trans-title]"
    )
    document = paper(
        name,
        place,
        [*next(filter(None, abstracts), []), *body],
        title=plain(next(iter([*filter(_is_english, titles), *titles]), None)),
        summary=joined(lay[0]) if lay else "",
        identifiers=(ids.get(kind, "") for kind in _ARTICLE_IDS),
    )
    if is_foreign or (body and not _is_english(article)):
        part = "abstract" if is_foreign else "body"
        document = replace(document, notes=(f"Its {part} is not in English, which lsum needs.",))
    return _omitted(article).noted_in(document)


def _is_english(element: Element) -> bool:
    languages = element.xpath("ancestor-or-self::*[@xml:lang][1]/@xml:lang")
    title = "" if element.xpath("@xml:lang") else plain(element.find("title"))
    if _FOREIGN_TITLE.match(title) or (title and element.tag == "trans-abstract"):
        return role_of(title) == "abstract"
    return languages[0].lower().startswith("en") if languages else element.tag != "trans-abstract"


def _omitted(article: Element) -> Omitted:
    omitted = Omitted()

    def own(*tags: str) -> list[Element]:
        """Find these elements, but not in a review or a reply that is published with the paper."""
        return article.xpath(" | ".join(f"*[not(self::sub-article)]//{tag}" for tag in tags))

    for table in own("table-wrap", "tbl"):
        caption = " ".join(map(plain, table.xpath("label | caption/* | title")))
        rows = [[plain(cell) for cell in row.iterchildren("*")] for row in table.iter("tr", "r")]
        foot = [plain(each) for each in table.iterfind("table-wrap-foot//p")]
        omitted.add(TABLES, [*table_lines(caption, rows), *foot])
    for box in own("boxed-text"):
        if role_of(plain(next(iter(box.xpath(_TITLE)), None))) != "lay summary":
            omitted.add(BOXES, plain(box).splitlines())
    for teaser in article.iterfind("front/article-meta/abstract[@abstract-type]"):
        if _TEASER_TYPE.search(teaser.get("abstract-type")):
            omitted.add(BOXES, plain(teaser).splitlines())
    if any(role_of(plain(each)) == "back matter" for each in article.iterfind("body//sec/title")):
        omitted.add("statements such as funding")
    if article.find("back/sec") is not None:
        omitted.add("appendices")
    for kind, tags in _OTHER_PARTS.items():
        if own(*tags):
            omitted.add(kind)
    return omitted


def _abstract_sections(abstract: Element) -> list[Section]:
    own, *parts = _sections(abstract, level=0, keep_empty=True)
    sections = (replace(own, heading=""), *parts)
    return [replace(s, level=ABSTRACT) for s in sections if s.text or s is not sections[0]]


def _sections(element: Element, level: int, *, keep_empty: bool = False) -> Iterator[Section]:
    """Yield the element's own paragraphs as a section, and then its subsections."""
    prose = (c for c in element if isinstance(c.tag, str) and c.tag not in NOT_PROSE)
    lines = (line for c in prose if c.tag not in ("sec", "title") for line in plain(c).splitlines())
    text = "\n".join(line for line in lines if not _DOI_LINE.fullmatch(line))
    heading = " ".join(plain(element.find("title")).split())
    if text or heading or keep_empty:
        yield Section(heading, text, max(level, 1))
    for child in element.iterfind("sec"):
        if role_of(plain(child.find("title"))) not in ("references", "back matter", "lay summary"):
            yield from _sections(child, level + 1)


def read_biomed_central(art: Element, name: str, place: str) -> Document:
    """Read BioMed Central's format of before 2015, which is JATS under other names."""
    for heading in art.iter("st"):
        heading.tag = "title"
    abstract = art.xpath("fm/abs/sec[normalize-space(title) = 'Abstract']") or art.xpath("fm/abs")
    sections = [section for each in abstract for section in _abstract_sections(each)]
    sections += [section for each in art.iterfind("bdy") for section in _sections(each, level=0)]
    ids = map(plain, art.xpath(".//pubid[@idtype='doi'][ancestor::fm]"))
    document = paper(name, place, sections, title=plain(art.find("fm/bibl/title")), identifiers=ids)
    return _omitted(art).noted_in(document)
