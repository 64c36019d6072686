"""Summaries that take no model and no reference. A model has to beat the best of them."""

from collections.abc import Callable

from lsum_core.text.headings import section_roles
from lsum_core.text.normalize import normalize
from lsum_core.text.sentences import ParsedText, sentence_spans

LEAD_WORDS = 350


def copy(text: str) -> str:
    return text


def lead(text: str) -> str:
    """Return the first `LEAD_WORDS` words, and the rest of the sentence that they reach."""
    words = 0
    for start, end in sentence_spans(text):
        if (words := words + len(text[start:end].split())) >= LEAD_WORDS:
            return text[:end]
    return text


def sections(text: str) -> str:
    """Return the text without its headings and its sections on methods."""
    parsed, kept, previous = ParsedText(text), [], 0
    roles = section_roles(parsed.sentences)
    for span, (section, _, is_heading) in zip(parsed.spans, roles, strict=True):
        if section not in ("search", "methods") and not is_heading:
            kept.append(text[previous : span.end])
        elif "\n" in text[previous : span.start]:
            kept.append("\n")
        previous = span.end
    return normalize("".join(kept))


BASELINES: dict[str, Callable[[str], str]] = {"copy": copy, "lead": lead, "sections": sections}
