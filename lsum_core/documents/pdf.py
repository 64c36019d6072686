"""Reads a paper from a PDF: its running text, in reading order."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, pairwise
from statistics import median

from lsum_core.documents.document import NO_ABSTRACT, Document
from lsum_core.documents.omitted import BOXES, FIGURES, Omitted
from lsum_core.documents.outline import UNRANKED, Block, names_an_abstract, outline
from lsum_core.documents.pdf_asides import RUN_IN_HEADING, without_boxes, without_small_print
from lsum_core.documents.pdf_lines import Line, read_lines
from lsum_core.documents.pdf_page import UNKNOWN
from lsum_core.documents.streams import File
from lsum_core.errors import UserError
from lsum_core.text.headings import role_of
from lsum_core.text.normalize import normalize

MARGIN = 0.12  # This share of a page, at each edge, holds running heads and line numbers.
FEWEST_LETTERS = 10  # A scanned page has fewer on average, such as a page number.
TITLE_PRINT = 1.15  # A title's type is over this many times the body's.
LONGEST_UNUSUAL_HEADING = 150  # characters
INDENT, SHORT_LINE = 0.008, 0.8  # shares of the page's width, and of the next line's length
PARAGRAPH_GAP, MID_SENTENCE_GAP = 1.3, 2.5  # The usual line spacing, times this, parts paragraphs.
UNREAD_SIGNS = (
    f"Its fonts do not say what some signs are, which show as {UNKNOWN}. Check its numbers."
)
_SENTENCE_END = re.compile(r"[.?!:][\"')\]\u2019\u201d]*(\^[\d,\u2013-]+)?$")
_PAGE_NUMBER = re.compile(r"(page )?\W*\d+\W*((of |/ ?)\d+)?", re.I)
_CAPTION = re.compile(r"(Fig(ure|\.)|Table) ?\d+(\.|:| \||) [A-Z]")
_SIGN = re.compile(r"\D [-\u2212]\d")  # The line's end has parted a minus from its number.
_WORD = re.compile(r"[^\W\d]+(?:-[^\W\d]+)*")


def read_pdf(file: File, name: str) -> Document:
    pages = read_lines(file, omitted := Omitted())
    letters = sum(sum(map(str.isalpha, line.text)) for line in chain(*pages))
    if letters < FEWEST_LETTERS * len(pages) or not letters:
        raise UserError(f"{file} has no text: it looks scanned. Run OCR on it first.")
    pages = _without_running_heads(pages)
    if not any(pages):
        raise UserError(f"{file} has no text but running heads: it looks scanned. Run OCR first.")
    body = _body_style(pages)
    first = _in_reading_order(next(filter(None, pages)))
    largest = max((line.size for line in first if len(line.text) > 3), default=0)  # no drop capital
    title = [line for line in first if line.size == largest > TITLE_PRINT * body[1]]
    title = [line for line in title if not role_of(line.text)]

    kept = without_small_print(pages, body)
    if kept != pages:
        omitted.add("small print such as tables and captions")
    lines = [line for page in kept for line in _in_reading_order(page) if line not in title]
    words = Counter(word.casefold() for line in lines for word in _WORD.findall(line.text))
    lines, boxes = without_boxes(lines, body)
    for box in boxes:
        omitted.add(BOXES, [normalize(_join_lines(part, words)) for part in (box[:1], box[1:])])
    prose = []
    for group, level in _blocks(lines, body):
        if _CAPTION.match(text := RUN_IN_HEADING.sub(r"\1: ", _join_lines(group, words))):
            omitted.add(FIGURES)
        else:
            prose.append(Block(text, level))
    document = outline(name, str(file), prose, _join_lines(title, words), omitted)
    notes = [UNREAD_SIGNS] if any(UNKNOWN in block.text for block in prose) else []
    if not (document.body or any(names_an_abstract(b.text.partition(":")[0]) for b in prose)):
        notes += [NO_ABSTRACT] if any(role_of(block.text) for block in prose) else []
    return replace(document, notes=tuple(dict.fromkeys([*document.notes, *notes])))


def _without_running_heads(pages: list[list[Line]]) -> list[list[Line]]:
    def key(line: Line) -> tuple[str, int] | None:
        in_margin = not MARGIN < line.depth < 1 - MARGIN and not role_of(line.text)
        return (re.sub(r"\d+", "", line.text), round(line.depth)) if in_margin else None

    pages_with = Counter(each for page in pages for each in set(map(key, page)))
    often = max(2, len(pages) // 4)

    def is_text(line: Line) -> bool:
        if line.text.isdecimal() and line.right < MARGIN:  # Manuscripts number their lines.
            return False
        found = key(line)
        return not found or not (pages_with[found] >= often or _PAGE_NUMBER.fullmatch(line.text))

    return [list(filter(is_text, page)) for page in pages]


def _body_style(pages: Sequence[list[Line]]) -> tuple[str, float]:
    """Return the commonest type before the references, which can outweigh a short paper."""
    styles: Counter[tuple[str, float]] = Counter()
    for page in pages:
        for line in page:
            styles[line.style] += len(line.text)
        if any(line.text.casefold() == "references" for line in page):
            break
    return styles.most_common(1)[0][0]


def _in_reading_order(page: list[Line]) -> list[Line]:
    """Sort a page's lines: left column, then right, between lines that cross the gutter."""
    gutter = min(
        (0.5 + step / 200 for step in sorted(range(-30, 31), key=abs)),
        key=lambda x: sum(line.left < x < line.right for line in page),
    )
    ordered: list[Line] = []
    top_down = sorted(page, key=lambda line: line.depth)
    for crosses, group in groupby(top_down, lambda line: line.left < gutter < line.right):
        band = list(group)
        right = [] if crosses else [line for line in band if line.left >= gutter]
        left = band if crosses else [line for line in band if line.left < gutter]
        ordered += [*_whole_lines(left), *_whole_lines(right)]
    return ordered


def _whole_lines(column: list[Line]) -> Iterator[Line]:
    """Join the pieces of each line, into which wide gaps in justified text have broken it."""
    rows: list[list[Line]] = []
    for line in column:
        if not rows or line.depth - rows[-1][0].depth > line.height / 2:
            rows.append([])
        rows[-1].append(line)
    for row in rows:
        row.sort(key=lambda piece: piece.left)
        text, longest = " ".join(p.text for p in row), max(row, key=lambda piece: len(piece.text))
        yield replace(longest, text=text, left=row[0].left, right=row[-1].right)


def _blocks(lines: list[Line], body: tuple[str, float]) -> Iterator[tuple[list[Line], int | None]]:
    steps = [b.depth - a.depth for a, b in pairwise(lines) if b.depth > a.depth]
    leading = median(steps or [0])
    paragraph: list[Line] = []
    groups = groupby(lines, lambda line: (line.style, bool(role_of(line.text))))
    runs = [list(group) for _, group in groups]
    for run, following in pairwise([*runs, []]):
        is_named = bool(role_of(run[0].text))
        if _is_heading(run, paragraph[-1:], following[:1], body, leading):
            yield paragraph, None
            yield from (([n], UNRANKED) for n in run) if is_named else [(run, UNRANKED)]
            paragraph = []
            continue
        for line in run:
            if paragraph and _starts_paragraph(paragraph[-1], line, leading):
                yield paragraph, None
                paragraph = []
            paragraph.append(line)
    yield paragraph, None


def _is_heading(
    run: list[Line], before: list[Line], after: list[Line], body: tuple[str, float], leading: float
) -> bool:
    """Return whether a run of lines in one type is a heading, given any line on either side."""
    text, stands_out = " ".join(line.text for line in run), run[0].style != body
    interrupts = any(
        not (_SENTENCE_END.search(last.text) or _starts_paragraph(last, run[0], leading))
        for last in before
    )
    goes_on = any(line.text[:2].islower() and line.text[:2].isalpha() for line in after)
    if role_of(run[0].text):
        return stands_out or not (interrupts and goes_on)
    is_short = len(run) <= 2 and len(text) < LONGEST_UNUSUAL_HEADING and text[-1] not in ".,;"
    is_labelled = role_of(text.partition(":")[0]) or RUN_IN_HEADING.match(text)
    return (
        stands_out and is_short and not (interrupts or goes_on or is_labelled or text[0].islower())
    )


def _starts_paragraph(last: Line, line: Line, leading: float) -> bool:
    step = line.depth - last.depth if line.page == last.page else 0
    if RUN_IN_HEADING.match(line.text) or abs(line.size - last.size) > 1:
        return True
    if not _SENTENCE_END.search(last.text):
        return step > MID_SENTENCE_GAP * leading and not line.text[0].islower()
    if _CAPTION.match(line.text):
        return True
    is_indented = step > 0 and line.left - last.left > INDENT
    ends_short = len(last.text) < SHORT_LINE * len(line.text)
    return is_indented or ends_short or step > PARAGRAPH_GAP * leading


def _join_lines(lines: Iterable[Line], words: Counter[str]) -> str:
    """Join lines into one text. The paper's other words say whether a final hyphen is kept."""
    pieces: list[str] = []
    for line in lines:
        if pieces and re.search(r"\S[-\u2010\u00ad\u2013\u2014]$", pieces[-1][-2:]):
            before, after = re.search(r"[^\W\d]*.$", pieces[-1][-40:]), _WORD.match(line.text)
            if after and after[0] in ("and", "or") and "-" in line.text[:24]:  # "short- and long-"
                pieces.append(" ")
            elif before and after and _is_one_word(before[0], after[0].partition("-")[0], words):
                pieces[-1] = pieces[-1][:-1]
        elif pieces and not _SIGN.fullmatch(pieces[-1][-3:] + line.text[0]):
            pieces.append(" ")
        pieces.append(line.text)
    return "".join(pieces)


def _is_one_word(before: str, after: str, words: Counter[str]) -> bool:
    start, hyphen = before[:-1].casefold(), before[-1]
    if not start or hyphen in "\u2013\u2014" or not after.islower():
        return False
    closed, hyphenated = words[start + after], words[f"{start}-{after}"]
    if closed or hyphenated:
        return closed >= hyphenated
    return not (len(start) > 2 and words[start] > 1 and words[after] > 1)  # This use counts once.
