"""An abstract as databases export it in one field, with markup, headings or a lay summary."""

import re
from typing import NamedTuple

from lsum_core.documents.web import has_markup, read_html
from lsum_core.text.normalize import normalize

_COCHRANE = re.compile(
    r"(?:^|(?<=[.?!)\]\"\u201d\u2019\d]) )"
    r"(Background|Rationale|Objectives|Search (?:methods|strategy)"
    r"|(?:Selection|Eligibility) criteria|Outcomes|Risk of bias|Synthesis (?:methods|of results)"
    r"|Included studies|Data collection and analysis|Main results|Authors['\u2019] conclusions"
    r"|Funding|Registration) (?=[^a-z\s]|[a-z]+[A-Z])"
)
FEWEST_HEADINGS = 4  # Fewer could be the first words of sentences.
_LABEL = re.compile(r"\AAbstract ?(?:[-:\u2013\u2014] )?(?=Background|Rationale)")
_LAY = r"(?=[PL])(?i:(?:plain[- ](?:language|english)|lay) summary)"
_LAY_HEADING = re.compile(rf"(?:(?<=\n)|(?<=[.?!)\]\d] ))(?:{_LAY})(?::\s*|\n| (?=[^a-z\s]))")


class Abstract(NamedTuple):
    text: str
    lay_summary: str
    tables: list[str]


def without_markup(field: str) -> tuple[str, list[str]]:
    text, tables = read_html(field) if has_markup(field) else (field, [])
    return normalize(text), tables


def read_abstract(field: str) -> Abstract:
    text, tables = without_markup(field)
    return Abstract(*parted(text), tables)


def parted(text: str) -> tuple[str, str]:
    """Return an abstract with Cochrane's headings on lines of their own, and its lay summary."""
    # A lay summary that stayed in the text would be the answer inside the question.
    lay = ""
    if "summary" in text.lower() and (heading := _LAY_HEADING.search(text)):
        text, lay = text[: heading.start()], text[heading.end() :]
    if "\n" not in (text := text.strip()) and "onclusions" in text:
        parts = _COCHRANE.split(_LABEL.sub("", text))
        if not parts[0] and len(set(parts[1::2])) >= FEWEST_HEADINGS:
            text = "\n".join(parts[1:])
    return text, lay.strip()
