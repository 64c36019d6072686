"""Summaries that take no model and no reference. A model has to beat the best of them."""

import re
from collections.abc import Callable

from lsum_core.text.headings import LONGEST_HEADING, Role, role_of
from lsum_core.text.normalize import normalize
from lsum_core.text.sentences import sentence_spans

LEAD_WORDS = 350

_LEAD = re.compile(rf"(?:\s*+\S++){{0,{LEAD_WORDS}}}")


def copy(text: str) -> str:
    return text


def lead(text: str) -> str:
    opening = _LEAD.match(text)
    assert opening
    return opening[0]


def sections(text: str) -> str:
    """The text less its sections on methods. The other headings stay."""
    kept, previous = [], 0
    section: Role | None = None
    for start, end in sentence_spans(text):
        role = role_of(text[start:end][: LONGEST_HEADING + 2].partition(":")[0].removesuffix("."))
        # Among the results, "Participants" or "Interventions" is a subheading.
        if role and (section, role) != ("results", "methods"):
            section = role
        if section not in ("search", "methods"):
            kept.append(text[previous:end])
        previous = end
    return normalize("".join(kept))


BASELINES: dict[str, Callable[[str], str]] = {"copy": copy, "lead": lead, "sections": sections}
