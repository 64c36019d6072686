"""A Word file, with its tracked changes accepted."""

import re
from collections.abc import Iterator
from itertools import groupby
from string import ascii_letters
from typing import Any

from lsum_core.documents.document import Document
from lsum_core.documents.outline import UNRANKED, Block, titled
from lsum_core.documents.streams import MIB, File, office_file, refusing_malformed
from lsum_core.errors import UserError
from lsum_core.text.normalize import lowered, raised

MAX_WORD_BYTES = 25 * MIB  # unpacked, without its pictures
MAX_PARAGRAPHS = 100_000  # Each cell of a table is a paragraph too.
LONGEST_BOLD_HEADING = 200  # characters; a longer paragraph in bold is text

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_M = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_HIDDEN = "ancestor::w:del or ancestor::w:moveFrom or ancestor::w:txbxContent or ancestor::m:oMath"
_RUNS = f".//w:r[not({_HIDDEN} or w:rPr/w:vanish[not(@w:val)])] | .//m:oMath[not({_HIDDEN})]"
_SCRIPTS = {"superscript": raised, "subscript": lowered, f"{_M}sup": raised, f"{_M}sub": lowered}
# In the Symbol font, an "m" is the mu of a microgram.
_GREEK = "αβχδεφγηιϕκλμνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ"
_SYMBOL = str.maketrans(ascii_letters + "\xa3\xb3\xb4\xb9\xbb\xae\xb7", _GREEK + "≤≥\xd7≠≈→•")


def read_word(file: File, name: str) -> Document:
    import docx

    content = office_file(file, MAX_WORD_BYTES)
    with refusing_malformed(file, "Word document"):
        document = docx.Document(content)
        styles = {style.style_id: (style.name or "").casefold() for style in document.styles}
        body = document.element.body
        if body.xpath("count(.//w:p)") > MAX_PARAGRAPHS:
            raise UserError(f"{file} has over {MAX_PARAGRAPHS:,} paragraphs. Split it.")
        blocks = list(_blocks(body.xpath("w:p | w:sdt/w:sdtContent/w:p"), styles))
        if not any(block.text.strip() for block in blocks):  # Some templates are one big table.
            blocks = list(_blocks(body.xpath("w:tbl//w:p"), styles))
    return titled(name, str(file), blocks)


def _blocks(paragraphs: list[Any], styles: dict[str, str]) -> Iterator[Block]:
    for paragraph in paragraphs:
        pieces, style = paragraph.xpath(_RUNS), styles.get(paragraph.style, "")
        text = "".join(
            _SCRIPTS.get(script, str)("".join(map(_text, group)))
            for script, group in groupby(pieces, lambda piece: _run_property(piece, "vertAlign"))
        )
        if heading := re.fullmatch(r"heading (\d)|title", style):
            yield Block(text, int(heading[1] or 1))
        elif not style.startswith(("caption", "toc", "bibliography")):
            is_short = len(text) < LONGEST_BOLD_HEADING and not text.rstrip().endswith(".")
            is_bold = (
                _run_property(each, "b") in ("1", "true") for each in pieces if _text(each).strip()
            )
            yield Block(text, UNRANKED if is_short and all(is_bold) else None)


def _run_property(run: Any, name: str, attribute: str = "val") -> str:
    found = run.find(f"{_W}rPr/{_W}{name}")
    return "" if found is None else found.get(_W + attribute, "true")


def _text(piece: Any) -> str:
    if piece.tag != f"{_W}r":
        return _formula(piece)
    in_symbol = _run_property(piece, "rFonts", "ascii") == "Symbol"
    text = _from_symbol(piece.text) if in_symbol else piece.text
    for symbol in piece.iterfind(f"{_W}sym"):  # Word gives each a run of its own.
        is_known = symbol.get(f"{_W}font") == "Symbol"
        text += _from_symbol(chr(int(symbol.get(f"{_W}char"), 16))) if is_known else "\ufffd"
    return text


def _from_symbol(text: str) -> str:
    return re.sub("[\uf020-\uf0ff]", lambda m: chr(ord(m[0]) - 0xF000), text).translate(_SYMBOL)


def _formula(element: Any) -> str:
    if element.tag == f"{_M}t":
        return element.text or ""
    parts = list(filter(None, map(_formula, element)))
    if element.tag == f"{_M}f":
        return "/".join(part if part.isalnum() else f"({part})" for part in parts)
    text = _SCRIPTS.get(element.tag, str)("".join(parts))
    return {f"{_M}d": f"({text})", f"{_M}rad": f"√({text})"}.get(element.tag, text)
