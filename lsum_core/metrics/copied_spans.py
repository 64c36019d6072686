"""The stretches of a summary that repeat its source word for word."""

import re

SHORTEST_COPY = 4  # Shorter runs, such as "the risk of", recur by chance.

# A number is one token and signs count, so neither "0.57" for "0.75" nor ">" for "<" is a copy.
_TOKEN = re.compile(r"\w+(?:[.,]\d+)*|\S")


def copied_spans(summary: str, source: str) -> list[tuple[int, int]]:
    """Return the start and end of each copied stretch of `summary`, ignoring case and spacing.

    Each span is the longest run from its first word, and comes from one place in the source, so
    a sentence that is spliced from two shows its seam.
    """
    tokens = list(_TOKEN.finditer(summary))
    searched = f" {' '.join(_TOKEN.findall(source))} ".casefold()
    spans, first = [], 0
    while first < len(tokens):
        run = tokens[first : _end_of_run(tokens, first, searched)]
        if sum(map(_is_word, run)) >= SHORTEST_COPY and _is_word(run[0]):
            spans.append((run[0].start(), run[-1].end()))
            first += len(run)
        else:
            first += 1
    return spans


def _end_of_run(tokens: list[re.Match[str]], first: int, searched: str) -> int:
    run, place = " ", 0
    for index in range(first, len(tokens)):
        run += f"{tokens[index][0].casefold()} "
        if (place := searched.find(run, place)) < 0:
            return index
    return len(tokens)


def _is_word(token: re.Match[str]) -> bool:
    return token[0][0].isalnum()
