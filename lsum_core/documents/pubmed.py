"""PubMed's records: its XML, and MEDLINE text, which .nbib files are too."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import repeat

from lsum_core.documents.abstracts import read_abstract
from lsum_core.documents.document import Document, Section, joined, paper
from lsum_core.documents.markup import Element, plain
from lsum_core.documents.streams import File, lines_of
from lsum_core.errors import UserError
from lsum_core.text.headings import role_of
from lsum_core.text.normalize import normalize

MAX_RECORD_LINES = 200_000  # A paper with 5,000 authors has a tenth of that.
_FIELD = re.compile(r"([A-Z]{2,4})\s{0,2}[-\u2013\u2014](?:\s|$)(.*)")
_LABEL = re.compile(r"(?:^|(?<=[.?!)] ))([A-Z][A-Z ,&/'()-]{1,58}[A-Z)]): ")


def read_citation(record: Element, name: str, place: str) -> Document:
    def sections(path: str) -> list[Section]:
        parts = ((part.get("Label", ""), plain(part)) for part in record.xpath(path))
        return [Section(normalize(label.replace("UNLABELLED", "")), text) for label, text in parts]

    lay = "*/OtherAbstract[@Type='plain-language-summary'][@Language='eng']/AbstractText"
    other = (
        "*/OtherAbstract[@Type!='plain-language-summary'][not(@Language!='eng')][1]/AbstractText"
    )
    ids = "*/PMID | */ArticleIdList/ArticleId[@IdType='doi']"
    titles = record.xpath("*/Article/ArticleTitle | */ArticleTitle") or record.xpath(".//BookTitle")
    parts = sections("*/Article/Abstract/AbstractText | */Abstract/AbstractText") or sections(other)
    own_lay = [part for part in parts if role_of(part.heading) == "lay summary"]
    return paper(
        name,
        place,
        [part for part in parts if part not in own_lay],
        title=plain(titles[0]) if titles else "",
        summary=joined(sections(lay)) or "\n".join(part.text for part in own_lay),
        identifiers=map(plain, record.xpath(ids)),
    )


def labelled_sections(abstract: str) -> list[Section]:
    """Split an abstract at its labels, if it opens with one such as "BACKGROUND: "."""
    if not _LABEL.match(abstract):
        return [Section("", abstract)]
    _, *pieces = _LABEL.split(abstract)
    return list(map(Section, pieces[::2], map(str.strip, pieces[1::2])))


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

    # The other abstract is the only one of some records, and in most a translation.
    kinds = zip(values("OAB"), values("OABL") or repeat("eng"), strict=False)
    others = [text for text, language in kinds if language == "eng"]
    found = read_abstract(" ".join(values("AB") or others[:1]))
    dois = [each.removesuffix(" [doi]") for each in values("AID", "LID") if each.endswith("[doi]")]
    return paper(
        "",
        place,
        labelled_sections(found.text) if found.text else [],
        summary=found.lay_summary,
        title=next(iter(values("TI", "BTI")), ""),
        identifiers=values("PMID") + dois[:1],
    )
