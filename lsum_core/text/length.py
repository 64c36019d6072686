"""A limit in words that leaves a text ending on a whole sentence."""

import re

from lsum_core.text.sentences import ENDED, STATED, sentence_spans


def within_words(text: str, most: int, *, unfinished: bool = False) -> str:
    """Cut a text to `most` words: after a statement if possible, or else a question or a word.

    An `unfinished` text was cut off by a token limit, so its last stop may be that of "0.5".
    """
    words = list(re.finditer(r"\S+", text))
    if len(words) <= most and not unfinished:
        return text
    limit = words[most - 1].end() if len(words) > most else len(text)
    spans = [span for span in sentence_spans(text)[:-1] if span[1] <= limit]
    for ending in (STATED, ENDED):
        if whole := [end for start, end in spans if ending.search(text[start:end])]:
            return text[: whole[-1]]
    return text[:limit]


def words_to_first_stop(text: str) -> int:
    """Count the words up to the end of the first statement, or return 0 if there is none."""
    ends = (end for start, end in sentence_spans(text) if STATED.search(text[start:end]))
    return len(text[: next(ends, 0)].split())
