"""A PDF's lines of text, each with its place and its type."""

import io
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any

from pdfminer.layout import LAParams, LTChar, LTFigure, LTTextBox, LTTextLine
from pdfminer.pdfdocument import PDFDocument, PDFEncryptionError
from pdfminer.pdfinterp import PDFResourceManager
from pdfminer.pdfpage import PDFPage
from pdfminer.pdfparser import PDFParser
from pdfminer.pdftypes import stream_value

from lsum_core.documents.omitted import Omitted
from lsum_core.documents.pdf_page import Interpreter, VisibleText
from lsum_core.documents.streams import MIB, File, refusing_malformed, whole_bytes
from lsum_core.errors import UserError
from lsum_core.text.normalize import lowered, raised, without_edges

MAX_PAGES = 1000
MAX_PAGE_BYTES = 20 * MIB  # of drawing instructions
TAIL_BYTES = 1 << 16  # A PDF has its end mark within these, though some programs pad it.
FEWEST_PAGE_LINES = 5  # A page with fewer lines of its own has its text inside a figure.
SCRIPT_PRINT = 0.85  # Below this share of its line's type, a letter is a sub- or superscript.
# pdfminer's own reading order takes quadratic time, and knows nothing of columns. A subscript may
# overlap its line by little.
_LAYOUT = LAParams(boxes_flow=None, line_overlap=0.25, all_texts=True)
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_SOFT_MINUS = re.compile(r"\xad(?= ?\.?\d)")  # Some fonts give a minus as a soft hyphen.

logging.getLogger("pdfminer").setLevel(logging.ERROR)  # It remarks on colours and fonts.


@dataclass(frozen=True)
class Line:
    text: str
    page: int
    left: float  # as shares of the page's width, like `right`
    right: float
    depth: float  # the baseline's place, as a share of the page's height from the top
    height: float  # the type's height, on the same scale
    font: str
    size: float  # in points

    @property
    def style(self) -> tuple[str, float]:
        return self.font, self.size


def read_lines(file: File, omitted: Omitted) -> list[list[Line]]:
    """Return each page's lines, in no particular order."""
    content = whole_bytes(file)
    if content.startswith(b"%PDF") and b"%%EOF" not in content[-TAIL_BYTES:]:
        raise UserError(
            f"{file} is not a whole PDF: its end is missing. Download or save it again."
        )
    with refusing_malformed(file, "PDF"):
        try:
            document = PDFDocument(PDFParser(io.BytesIO(content)))
        except PDFEncryptionError as error:
            raise UserError(f"{file} is locked with a password. Save an unlocked copy.") from error
        pages = list(islice(PDFPage.create_pages(document), MAX_PAGES + 1))
        if len(pages) > MAX_PAGES:
            raise UserError(f"{file} has over {MAX_PAGES:,} pages. Save the article's own.")
        fonts = PDFResourceManager()
        device = VisibleText(fonts, laparams=_LAYOUT)
        found = []
        for number, page in enumerate(pages):
            if sum(len(stream_value(each).get_data()) for each in page.contents) > MAX_PAGE_BYTES:
                raise UserError(
                    f"{file}: page {number + 1} is over {MAX_PAGE_BYTES // MIB} MiB. "
                    "Save a copy without its figures."
                )
            Interpreter(fonts, device).process_page(page)
            layout = device.get_result()
            lines = (_line(each, number, layout) for each in _text_lines(layout))
            found.append([line for line in lines if line])
    omitted.kinds |= device.omitted
    return found


def _text_lines(container: Any) -> list[LTTextLine]:
    """Return the lines outside figures, and inside too if a figure is the page, as when stamped."""
    own = [line for box in container if isinstance(box, LTTextBox) for line in box]
    inner = [_text_lines(figure) for figure in container if isinstance(figure, LTFigure)]
    return own + [line for lines in inner if len(own) < FEWEST_PAGE_LINES for line in lines]


def _line(line: LTTextLine, page: int, layout: Any) -> Line | None:
    letters = [each for each in line if isinstance(each, LTChar) and each.get_text().strip()]
    if not letters or abs(letters[0].matrix[1]) > abs(letters[0].matrix[0]):  # set sideways
        return None
    styles = Counter((each.fontname.rpartition("+")[2], round(each.size, 1)) for each in letters)
    [((font, size), _)] = styles.most_common(1)
    baseline = next(each.y0 for each in letters if round(each.size, 1) == size)

    def script(each: Any) -> Callable[[str], str]:
        if not isinstance(each, LTChar) or each.size >= SCRIPT_PRINT * size:
            return str
        return raised if each.y0 - baseline > size / 6 else lowered

    pieces = (plain("".join(c.get_text() for c in group)) for plain, group in groupby(line, script))
    text = _LIGATURE.sub(
        lambda m: unicodedata.normalize("NFKC", m[0]), without_edges("".join(pieces))
    )
    text = " ".join(_SOFT_MINUS.sub("-", text).split())
    across = (line.x0 / layout.width, line.x1 / layout.width)
    return Line(text, page, *across, 1 - baseline / layout.height, size / layout.height, font, size)
