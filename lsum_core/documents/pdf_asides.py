"""Which of a PDF's lines are apart from its running text: small print, and boxes."""

import re
from collections.abc import Sequence

from lsum_core.documents.pdf_lines import Line
from lsum_core.text.headings import role_of

SMALL_PRINT = 0.92  # Below this share of the body's type are captions, tables and notes.
REACH = 0.08  # This share of a page, below a heading, shows the type of its section.
LONGEST_BOX = 40  # lines
APART = 2.2  # A line is apart from the one above if they are this many times its height apart.
# Such a heading may be set off by its type alone, as in "Abstract Seals know each other".
RUN_IN_HEADING = re.compile(r"^(Abstract|ABSTRACT|Key ?[wW]ords|KEY ?WORDS)(?:\W{1,3}(?=[A-Z])|: )")
_METHODS = re.compile(
    r"(\d\W* )?((\w+\W+(and|&) |online |star\W)?methods?( and materials)?|experimental procedures)",
    re.I,
)
_UNFINISHED = re.compile(r"(?:\S+ ){3}.*(?:\b[a-z]+,?|[a-z]-|\d%?,?)$")
_BOX_TITLE = re.compile(
    r"what (?:this (?:study|paper) adds|is (?:already )?known)|key (?:points|messages)"
    r"|research in context|box \d|panel\b|highlights|how this (?:study|fits)|strengths and lim",
    re.I,
)

Style = tuple[str, float]


def without_small_print(pages: Sequence[list[Line]], body: Style) -> list[list[Line]]:
    """Drop the small print, but not an abstract or the methods, which are often set in it."""
    sizes: set[tuple[int, float]] = set()
    for head in (line for page in pages for line in page):
        run_in = RUN_IN_HEADING.match(head.text)
        role = role_of(run_in[1] if run_in else head.text)
        if role == "abstract" and head.page < 3:
            last = head.page + 1
        elif _METHODS.fullmatch(head.text) and (
            head.size >= SMALL_PRINT * body[1] or "Bold" in head.font
        ):
            last = len(pages)
        else:
            continue
        if size := _size_below(head, pages[head.page], is_run_in=bool(run_in)):
            sizes |= {(page, size) for page in range(head.page, last + 1)}

    def is_kept(line: Line) -> bool:
        is_heading = role_of(line.text) == "abstract" or line.text.casefold() == "references"
        return line.size >= SMALL_PRINT * body[1] or (line.page, line.size) in sizes or is_heading

    return [list(filter(is_kept, page)) for page in pages]


def _size_below(head: Line, page: list[Line], *, is_run_in: bool) -> float | None:
    below = (line for line in page if 0 <= line.depth - head.depth < REACH)
    below = (line for line in below if line is not head or is_run_in)
    near = [x for x in below if x.right > head.left and (x.left < head.right or is_run_in)]
    sizes = {line.size: sum(len(x.text) for x in near if x.size == line.size) for line in near}
    return max(sizes, key=sizes.__getitem__, default=None)


def without_boxes(lines: list[Line], body: Style) -> tuple[list[Line], list[list[Line]]]:
    """Take out each box that stands in the middle of a sentence, and return the boxes too."""
    kept: list[Line] = []
    boxes: list[list[Line]] = []
    at = 0
    while at < len(lines):
        if kept and (length := _box_length(kept[-1], lines[at : at + LONGEST_BOX + 1], body)):
            boxes.append(lines[at : at + length])
            at += length
        kept.append(lines[at])
        at += 1
    return kept, boxes


def _box_length(before: Line, lines: Sequence[Line], body: Style) -> int:
    head = lines[0]
    is_named = _BOX_TITLE.match(head.text) and not head.text[0].islower()
    stands_out = head.style != before.style and head.text[0].isupper() and not role_of(head.text)
    if not (
        _UNFINISHED.match(before.text) and _is_apart(before, head) and (is_named or stands_out)
    ):
        return 0
    for length, line in enumerate(lines[1:], 1):
        if role_of(line.text) and not is_named:  # A section has begun, so this was no box.
            return 0
        goes_on = line.style == before.style and line.text[0].islower()
        if goes_on and _is_apart(lines[length - 1], line):
            return length if is_named or before.style == body else 0
    return 0


def _is_apart(first: Line, second: Line) -> bool:
    return first.page != second.page or not 0 <= second.depth - first.depth <= APART * second.height
