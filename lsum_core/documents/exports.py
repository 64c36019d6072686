"""Telling an export of references from prose, by its first lines."""

import re
from collections.abc import Sequence

OPENING_LINES = 400  # in which an export's tags are looked for
RIS_TAG = re.compile(r"\ufeff?([A-Z][A-Z\d])[ \xa0\t]{1,2}[-\u2013](?:[ \xa0]|(?=\s*$))")
_OTHER_TAGS = re.compile(
    r"%[A-Z0] |@\w+\s*\{|\s*\w+\s*=\s*[{\"]"  # EndNote and BibTeX
    r"|(?:TI|AB|AU|SO|ID|YR|UI|KW)(?:: | +- )"  # the Cochrane Library and Ovid
    r"|(?:TITLE|ABSTRACT|AUTHOR NAMES|SOURCE|DOCUMENT TYPE)(?::|\s*$)"  # Embase and Scopus
)
_OF_AN_EXPORT = re.compile(r"%[0T] |@\w+\s*\{|TI(?:: | +- )|AUTHOR NAMES|DOCUMENT TYPE:")
_RECORD_FIELD = re.compile(r"(?i)(title|abstract): ")


def is_ris(opening: Sequence[str]) -> bool:
    return any((tag := RIS_TAG.match(line)) and tag[1] == "TY" for line in opening)


def is_web_of_science(opening: Sequence[str]) -> bool:
    has_type = any(re.fullmatch(r"PT [A-Z]\s*", line) for line in opening)
    return has_type and any(line.startswith(("TI ", "AU ", "FN ")) for line in opening)


def is_medline(opening: Sequence[str]) -> bool:
    return "".join(opening).lstrip().startswith("PMID- ")


def is_other_export(opening: Sequence[str]) -> bool:
    """Return whether it is of a kind that no reader knows, and would be taken for one abstract."""
    tagged = [line for line in opening if _OTHER_TAGS.match(line)]
    fields = [found[1].lower() for line in opening if (found := _RECORD_FIELD.match(line))]
    has_records = min(fields.count("title"), fields.count("abstract")) > 1
    is_citations = re.match(r"1: (?s:.{1,1000}?)\. PMID:\s\d+", "\n".join(opening))  # PubMed's
    has_tags = len(tagged) > 2 and any(map(_OF_AN_EXPORT.match, tagged))
    return bool(has_records or is_citations or has_tags)
