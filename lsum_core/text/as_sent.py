"""Finding a passage of a tidied text again in the text as a user sent it."""

import unicodedata
from collections.abc import Callable

from lsum_core.text.span import Span


def locator(tidied: str, sent: str) -> Callable[[Span], Span | None]:
    """Return what turns a span of `tidied` into one of `sent`, whose letters and digits it has."""
    if tidied == sent:
        return lambda span: span
    letters, places = _letters(sent)

    def locate(span: Span) -> Span | None:
        passage = span.of(tidied)
        wanted, own = _letters(passage)
        # What a reader has dropped mostly lies above, so a repeated passage is not found too early.
        at = (
            letters.find(wanted, len(_letters(tidied[: span.start])[0]))
            if letters.count(wanted) > 1
            else -1
        )
        if not wanted or (at := at if at >= 0 else letters.find(wanted)) < 0:
            return None
        start, end = places[at], places[at + len(wanted) - 1] + 1
        return Span(max(0, start - own[0]), min(len(sent), end + len(passage) - 1 - own[-1]))

    return locate


def _letters(text: str) -> tuple[str, list[int]]:
    """Return the letters and digits without their accents, and the place of each."""
    places = [place for place, sign in enumerate(text) if sign.isalnum()]
    return "".join(unicodedata.normalize("NFD", text[place])[0] for place in places), places
