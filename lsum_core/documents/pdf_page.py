"""The characters of a PDF's page, as a reader sees them."""

import re
import unicodedata
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, cast

from pdfminer.converter import PDFPageAggregator
from pdfminer.layout import LTChar, LTFigure
from pdfminer.pdfinterp import PDFPageInterpreter
from pdfminer.utils import apply_matrix_pt, decode_text, get_bound

from lsum_core.documents.symbol_font import from_symbol

UNKNOWN = "\ufffd"
HIDDEN, LINE_NUMBERS = "text that the page does not show", "line numbers"
INVISIBLE_MODES = (3, 7)  # These neither fill nor stroke the letters.
SMALLEST_TYPE = 2  # points
MOST_SHAPES = 2000  # Of a plot's million, only so many are looked at.
FEWEST_LINE_NUMBERS = 3

Box = tuple[float, float, float, float]


@dataclass
class _Painted:
    """What is on a page so far. Each character has the count of white boxes that came before it."""

    characters: list[tuple[LTChar, int]] = field(default_factory=list)
    unpainted: set[LTChar] = field(default_factory=set)
    white: set[LTChar] = field(default_factory=set)
    grounds: list[Box] = field(default_factory=list)  # coloured shapes and pictures
    white_boxes: list[Box] = field(default_factory=list)
    is_opaque: bool = True  # Nothing has been clipped or made transparent, so a box covers all.


class Interpreter(PDFPageInterpreter):
    """Tells `VisibleText` of the operators after which a white box may hide less than it seems."""

    def do_W(self) -> None:
        cast(VisibleText, self.device).distrust_boxes()

    do_W_a = do_W

    def do_gs(self, name: Any) -> None:
        self.do_W()


class VisibleText(PDFPageAggregator):
    """Collects a page's text without what is hidden, and names in `omitted` what it left out."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.omitted: set[str] = set()
        self._page, self._mode = _Painted(), 0
        self._actual: list[str | None] = []  # what each open tag says that its glyphs stand for

    def distrust_boxes(self) -> None:
        self._page.is_opaque = False

    def begin_tag(self, tag: Any, props: Any = None) -> None:
        actual = props.get("ActualText") if isinstance(props, dict) else None
        self._actual.append(decode_text(actual) if isinstance(actual, bytes) else None)

    def end_tag(self) -> None:
        del self._actual[-1:]

    def paint_path(self, state: Any, stroke: bool, fill: bool, evenodd: bool, path: Any) -> None:
        is_white = _is_white(state)
        shapes = self._page.white_boxes if is_white else self._page.grounds
        is_box = len(path) <= 6 and all(step[0] in "mlh" for step in path)
        is_box &= self._page.is_opaque and not isinstance(self.cur_item, LTFigure)
        if fill and path[1:] and len(shapes) < MOST_SHAPES and (is_box or not is_white):
            shapes.append(get_bound(apply_matrix_pt(self.ctm, x[-2:]) for x in path if x[1:]))

    def render_image(self, name: str, stream: Any) -> None:
        self._page.grounds.append(self.cur_item.bbox)

    def render_string(self, textstate: Any, *arguments: Any) -> None:
        self._mode = textstate.render
        super().render_string(textstate, *arguments)

    def render_char(self, *arguments: Any) -> float:
        advance, page = super().render_char(*arguments), self._page
        character: Any = self.cur_item._objs[-1]
        font, code = arguments[1], arguments[5]
        if (code, character._text, font.is_multibyte()) == (
            0xAD,
            " ",
            False,
        ) and not font.unicode_map:
            character._text = "\xad"  # pdfminer's Windows encoding has a space for this hyphen.
        if self._actual and (actual := self._actual[-1]) is not None and _is_lost(character._text):
            character._text, self._actual[-1] = actual, ""
        elif _is_lost(character._text):  # It may be a sign, so it leaves a mark.
            known = from_symbol(character._text) if "Symbol" in character.fontname else ""
            character._text = UNKNOWN if _is_lost(known) else known
        page.characters.append((character, len(page.white_boxes)))
        if self._mode in INVISIBLE_MODES:
            page.unpainted.add(character)
        elif self._mode == 0 and _is_white(character.graphicstate):
            page.white.add(character)
        return advance

    def end_page(self, page: Any) -> None:
        painted, self._page, self._actual = self._page, _Painted(), []
        every = [each for each, _ in painted.characters if each.get_text().strip()]
        hidden = {
            c
            for c, after in painted.characters
            if _is_hidden(c, after, painted, self.cur_item.bbox)
        }
        is_scanned = len(painted.unpainted) > len(painted.characters) / 2  # OCR's text lies unseen.
        if is_scanned or hidden.issuperset(every):
            hidden = set()
        numbers = _line_numbers([each for each in every if each not in hidden])
        self.omitted |= {HIDDEN} if hidden.intersection(every) else set()
        self.omitted |= {LINE_NUMBERS} if numbers else set()
        _remove(self.cur_item, hidden | numbers)
        super().end_page(page)


def _is_lost(text: str) -> bool:
    """Return whether a font gave no text for a glyph, or a code that stands for none."""
    is_code = (unicodedata.category(x) in ("Cc", "Co") and x not in "\t\n\r" for x in text)
    return not text or text.startswith("(cid:") or any(is_code)


def _is_white(state: Any) -> bool:
    colour = state.ncolor if isinstance(state.ncolor, tuple | list) else (state.ncolor,)
    if not re.match("Device[GRC]|Cal|ICC", state.ncs.name):  # In a spot colour, 1 is full ink.
        return False
    if not all(isinstance(part, int | float) for part in colour):
        return False
    return max(colour) < 0.02 if len(colour) == 4 else min(colour) > 0.98


def _is_hidden(character: LTChar, after: int, page: _Painted, bounds: Box) -> bool:
    x, y = (character.x0 + character.x1) / 2, (character.y0 + character.y1) / 2

    def is_in(boxes: list[Box]) -> bool:
        return any(left <= x <= right and low <= y <= high for left, low, right, high in boxes)

    if character in page.unpainted or not is_in([bounds]) or is_in(page.white_boxes[after:]):
        return True
    is_tiny = max(character.width, character.height) < SMALLEST_TYPE
    return is_tiny or (character in page.white and not is_in(page.grounds))


def _line_numbers(characters: list[LTChar]) -> set[LTChar]:
    """Return the digits that count a manuscript's lines, in a margin beside all its letters."""
    letters = [each for each in characters if each.get_text().isalpha() and each.upright]
    if not letters:
        return set()
    spare = len(letters) // 200  # A running head may start further out.
    left = sorted(each.x0 for each in letters)[min(spare, 3)]
    right = max(each.x1 for each in letters)
    found: set[LTChar] = set()
    for margin in ([c for c in characters if c.x1 < left], [c for c in characters if c.x0 > right]):
        rows: dict[int, list[LTChar]] = {}
        for each in margin:
            rows.setdefault(-round(each.y0), []).append(each)
        texts = {depth: "".join(each.get_text() for each in row) for depth, row in rows.items()}
        depths = sorted(depth for depth, text in texts.items() if re.fullmatch("[0-9]{1,5}", text))
        steps = [int(texts[b]) - int(texts[a]) for a, b in pairwise(depths)]
        if (
            len(depths) >= FEWEST_LINE_NUMBERS
            and max(map(steps.count, (1, 5, 10))) > len(steps) / 2
        ):
            found.update(each for depth in depths for each in rows[depth])
    return found


def _remove(container: Any, characters: set[LTChar]) -> None:
    if characters:
        container._objs = [each for each in container if each not in characters]
        for figure in (each for each in container if isinstance(each, LTFigure)):
            _remove(figure, characters)
