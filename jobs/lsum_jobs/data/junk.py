"""Rows that would teach a model nothing, or the wrong thing."""

import re

from lsum_core.documents.document import Document

PLACEHOLDER, COPY = "with a placeholder", "with the text as its summary"
PASTED = "with another row's summary"
LONG_COPY = 50  # words; a sentence that is plain already may be its own rewrite
DISTINCTIVE = 20  # words; two texts may fairly share a shorter summary

_PLACEHOLDER = re.compile(
    r"(summary |text |abstract )?("
    r"tb[acd]|t b [acd]|to ?do|wip|x+|n a|none|null|nil|blank|empty|missing|unknown|test|draft"
    r"|placeholder|pending|in progress|coming soon|(not )?(yet )?(available|done|written|needed)"
    r"|(still )?to (come|follow|write|do|be \w+( by( \w+){1,3})?)|awaiting( \w+){1,3}"
    r"|no (summary|text|abstract)( \w+)?|(insert|add|write)( \w+){1,4} here|(goes )?here"
    r"|(see|as|same as) (above|below|before|abstract|draft|original|previous)|same|ditto"
    r"|ok|okay|fine|approved|rejected|unchanged|no (changes?|edits?)( needed)?|skip|delete"
    r")|(tbc|tbd|todo)( \w+){1,6}|lorem ipsum.*|"
)
_WORD = re.compile(r"[^\W_]+")
_STEM = 5  # letters that are compared, so that "reduced" meets "reduces"


def junk(document: Document) -> str | None:
    """Return why a pair is junk in itself, if it is."""
    if _is_placeholder(document.summary) or _is_placeholder(document.text):
        return PLACEHOLDER
    is_copy = document.summary == document.text and len(document.text.split()) >= LONG_COPY
    return COPY if is_copy else None


def _is_placeholder(text: str) -> bool:
    return bool(text and _PLACEHOLDER.fullmatch(" ".join(_WORD.findall(text[:200].casefold()))))


def fit(document: Document) -> float:
    """Return the share of the summary's words that its text has too."""
    summary, text = (
        {word[:_STEM] for word in _WORD.findall(each.casefold())}
        for each in (document.summary, document.text)
    )
    return len(summary & text) / max(len(summary), 1)
