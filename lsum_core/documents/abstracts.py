"""An abstract as databases export it in one field, with markup, headings or a lay summary."""

import re
from typing import NamedTuple

from lsum_core.documents.web import has_markup, read_html
from lsum_core.text.normalize import normalize

# Text may run straight into the headings of the first group. The others could open a sentence.
_COCHRANE = re.compile(
    r"(?:^| )(Objectives|Search (?:methods|strategy)|(?:Selection|Eligibility) criteria"
    r"|Synthesis (?:methods|of results)|Data collection and analysis|Main results"
    r"|Authors['\u2019] conclusions|(?:(?<![^.?!)\]\"\u201d\u2019\d] )"
    r"(?:Background|Rationale|Outcomes|Risk of bias|Included studies|Funding|Registration)"
    r"(?= [^a-z\s]| [a-z]+[A-Z]))) "
)
FEWEST_HEADINGS = 4  # Fewer could be words of sentences.
_LABEL = re.compile(r"\AAbstract ?(?:[-:\u2013\u2014] )?(?=Background|Rationale)")
LAY_LABEL = r"(?=[PL])(?i:(?:plain[- ](?:language|english)|lay|patient) (?:summary|abstract))"
_LAY_HEADING = re.compile(
    rf"(?:(?<=\n)|(?<=[.?!)\]\d\"\u201d] )){LAY_LABEL}(?::\s*|\n| ?(?=[A-Z\d]|[a-z]+[A-Z]))"
)
_COCHRANES_LAY_HEADING = re.compile(r" Plain language summary (?!\()")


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
    is_run_together = "\n" not in text and _COCHRANE.match(_LABEL.sub("", text))
    heading = _COCHRANES_LAY_HEADING.search(text) if is_run_together else None
    if not heading and any(word in text.lower() for word in (" summary", " abstract")):
        heading = _LAY_HEADING.search(text)
    text, lay = (text[: heading.start()], text[heading.end() :]) if heading else (text, "")
    parts = _COCHRANE.split(_LABEL.sub("", text.strip())) if is_run_together else []
    is_cochranes = len(set(parts[1::2])) >= FEWEST_HEADINGS
    return "\n".join(parts[1:]) if is_cochranes else text.strip(), lay.strip()
