"""PubMed's text export, in which a citation, authors and addresses surround each abstract."""

import re
from collections.abc import Iterator
from dataclasses import replace

from lsum_core.documents.abstracts import LAY_LABEL
from lsum_core.documents.document import Document, paper
from lsum_core.documents.omitted import Omitted
from lsum_core.documents.pubmed import labelled_sections
from lsum_core.text.normalize import normalize

_PMID = re.compile(r"^PMID: (\d+).*", re.M)
_CITATION = re.compile(r"(?:\d+[.:] )?[^\n]{1,200}?\. (?:19|20)\d\d\b[^\n]*?(?:;|:|doi|\.$)|In: ")
_DOI = re.compile(r"^DOI: (\S+)", re.M)
_LAY = re.compile(rf"(?:^|(?<=[.?!)] )){LAY_LABEL}: ")
_ABOUT = re.compile(
    r"Author information:|Collaborators:|\[Article in |(?:Comment|Erratum|Update|Retraction"
    r"|Summary for patients|Republished|Expression of concern|Corrected and republished)"
    r" (?:in|on|of|for|from)\s*\n"
    r"|\[No authors listed|RETRACTED|In: .*\[Internet\]"
    r"|(?:\w+ )?Copyright|\xa9|\(c\) |Published by|This article is protected|Publisher: "
    r"|DOI: |PMCID: |PMID: |Conflict of interest statement"
)


def is_pubmed_text(text: str) -> bool:
    opening = " ".join(text.strip().partition("\n\n")[0].split())[:600]
    return bool(_PMID.search(text) and (_CITATION.match(opening) or "\n\nIn: " in text[:2000]))


def read_pubmed_text(text: str, place: str) -> Iterator[Document]:
    start = 0
    for number, foot in enumerate(_PMID.finditer(text), 1):
        record, start = text[start : foot.end()], foot.end()
        paragraphs = [each for each in re.split(r"\n\s*\n", record.strip()) if each]
        # A statement of interests follows the record before.
        cited = (n for n, each in enumerate(paragraphs) if _CITATION.match(" ".join(each.split())))
        first = next(cited, 0)
        if paragraphs[first].startswith("In: "):  # A book's chapter has its title above that.
            title, rest = (
                re.sub(r"^\d+\. ", "", paragraphs[max(first - 2, 0)]),
                paragraphs[first + 1 :],
            )
        else:
            title, *rest = [
                each for each in paragraphs[first + 1 :] if not each.startswith("RETRACTED ART")
            ] or [""]
        addresses = next((n for n, x in enumerate(rest) if x.startswith("Author information:")), 0)
        prose = [_unwrapped(each) for each in rest[addresses:] if not _ABOUT.match(each.lstrip())]
        if prose and not addresses and _lists_authors(prose[0]):
            del prose[0]
        halves = [[*_LAY.split(each, maxsplit=1), ""][:2] for each in prose]
        parts = [part for own, _ in halves if own for part in labelled_sections(own.strip())]
        lay = [text for _, text in halves if text]
        document = paper(
            "",
            f"{place}, record {number}",
            parts,
            title=_unwrapped(title),
            summary="\n".join(lay),
            identifiers=[foot[1], *_DOI.findall(record)[:1]],
        )
        if re.search(r"(?m)^\s*(?:Retraction in|RETRACTED)", record):
            document = replace(document, notes=("PubMed says that this paper has been retracted.",))
        yield Omitted({"authors and their addresses"}).noted_in(document)


def _unwrapped(paragraph: str) -> str:
    return normalize(" ".join(paragraph.split()))


def _lists_authors(paragraph: str) -> bool:
    """Return whether a paragraph opens as "Ng AB(1), Lee C" does, or is a group's name."""
    opens_so = re.match(r"(?:\S+ ){1,4}[A-Z]{1,3}(?: Jr| Sr| \d\w+)?[(,.;]", paragraph)
    words = paragraph.split()
    is_capitalised = sum(word[0].islower() for word in words) < len(words) / 3
    is_list = all(re.search(r" [A-Z]{1,3}(?:\(\d+\))*\.?$", x) for x in paragraph.split(", "))
    return is_list or (is_capitalised and bool(opens_so or len(words) < 20))
