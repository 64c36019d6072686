"""PubMed's records: its XML, and MEDLINE text, which .nbib files are too."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from lsum_core.documents.document import Document, Section, joined, paper
from lsum_core.documents.markup import Element, plain
from lsum_core.documents.streams import File, lines_of
from lsum_core.errors import UserError
from lsum_core.text.normalize import normalize

MAX_RECORD_LINES = 200_000  # A paper with 5,000 authors has a tenth of that.
_FIELD = re.compile(r"([A-Z]{2,4})\s{0,2}[-\u2013\u2014](?:\s|$)(.*)")
_LABEL = re.compile(r"(?:^|(?<=[.?!)] ))([A-Z][A-Z ,&/'()-]{1,58}[A-Z)]): ")


def read_citation(record: Element, name: str, place: str) -> Document:
    def sections(path: str) -> list[Section]:
        parts = ((part.get("Label", ""), plain(part)) for part in record.xpath(path))
        return [Section(normalize(label.replace("UNLABELLED", "")), text) for label, text in parts]

    lay = "*/OtherAbstract[@Type='plain-language-summary'][@Language='eng']/AbstractText"
    ids = "*/PMID | */ArticleIdList/ArticleId[@IdType='doi']"
    titles = record.xpath("*/Article/ArticleTitle | */ArticleTitle") or record.xpath(".//BookTitle")
    return paper(
        name,
        place,
        sections("*/Article/Abstract/AbstractText | */Abstract/AbstractText"),
        title=plain(titles[0]) if titles else "",
        summary=joined(sections(lay)),
        identifiers=map(plain, record.xpath(ids)),
    )


def is_medline(file: File) -> bool:
    return next(filter(str.strip, lines_of(file)), "").startswith("PMID- ")


def read_medline(file: File, _name: str) -> Iterator[Document]:
    fields: defaultdict[str, list[list[str]]] = defaultdict(list)
    value: list[str] = []
    first = 0
    for number, line in enumerate(lines_of(file), 1):
        field = _FIELD.match(line)
        if field and field[1] == "PMID":
            if first:
                yield _medline_document(fields, f"{file}, line {first}")
            fields, first = defaultdict(list), number
        if not line.strip():
            continue
        if not first or number - first > MAX_RECORD_LINES:
            raise UserError(f"{file}, line {number}: a MEDLINE record must start with 'PMID- '.")
        if field:
            fields[field[1]].append(value := [field[2]])
        else:
            value.append(line)
    if first:
        yield _medline_document(fields, f"{file}, line {first}")


def _medline_document(fields: Mapping[str, list[list[str]]], place: str) -> Document:
    def values(*tags: str) -> list[str]:
        found = (lines for tag in tags for lines in fields.get(tag, ()))
        return [normalize(" ".join(" ".join(lines).split())) for lines in found]

    abstract = " ".join(values("AB"))
    unlabelled, *pieces = _LABEL.split(abstract) if _LABEL.match(abstract) else [abstract]
    labelled = map(Section, pieces[::2], map(str.strip, pieces[1::2]))
    dois = [each.removesuffix(" [doi]") for each in values("AID", "LID") if each.endswith("[doi]")]
    return paper(
        "",
        place,
        [Section("", unlabelled)] if unlabelled else labelled,
        title=next(iter(values("TI", "BTI")), ""),
        identifiers=values("PMID") + dois[:1],
    )
