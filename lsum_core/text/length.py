"""A limit in words that leaves a text ending on a whole sentence."""

import re

from lsum_core.text.sentences import ENDED, sentence_spans


def within_words(text: str, most: int, *, unfinished: bool = False) -> str:
    """A text with no whole sentence that short is cut after its last word that fits.

    An `unfinished` one was stopped by its writer's limit, so its last stop may be that of "0.5".
    """
    words = list(re.finditer(r"\S+", text))
    if len(words) <= most and not unfinished:
        return text
    limit = words[most - 1].end() if len(words) > most else len(text)
    spans = sentence_spans(text)[:-1]
    ends = [end for start, end in spans if end <= limit and ENDED.search(text[start:end])]
    return text[: max(ends, default=limit)]


def words_to_first_stop(text: str) -> int:
    """Through the first whole sentence, with any headings before it. 0 if there is none."""
    ends = (end for start, end in sentence_spans(text) if ENDED.search(text[start:end]))
    return len(text[: next(ends, 0)].split())
