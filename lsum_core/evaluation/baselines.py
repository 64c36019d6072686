"""Summaries that take no model and no reference. A model has to beat the best of them."""

from collections.abc import Callable

from lsum_core.text.headings import Role, role_of
from lsum_core.text.normalize import normalize
from lsum_core.text.sentences import sentence_spans

LEAD_WORDS = 350


def copy(text: str) -> str:
    return text


def lead(text: str) -> str:
    """The first words, to the end of the sentence that they reach."""
    words = 0
    for start, end in sentence_spans(text):
        if (words := words + len(text[start:end].split())) >= LEAD_WORDS:
            return text[:end]
    return text


def sections(text: str) -> str:
    """The text less its sections on methods, and less its headings."""
    kept, previous = [], 0
    section: Role | None = None
    for start, end in sentence_spans(text):
        label, _, rest = text[start:end].partition(":")  # as in "RESULTS: We found"
        role = role_of(label.removesuffix("."))
        # Among the results, "Participants" or "Interventions" is a subheading.
        if role and (section, role) != ("results", "methods"):
            section = role
        if section not in ("search", "methods") and (rest or not role):
            kept.append(text[previous:end])
        elif "\n" in text[previous:start]:
            kept.append("\n")
        previous = end
    return normalize("".join(kept))


BASELINES: dict[str, Callable[[str], str]] = {"copy": copy, "lead": lead, "sections": sections}
