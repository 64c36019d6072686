"""Bytes to text, in the encodings that Excel and Notepad save: UTF-8, UTF-16 and Windows-1252.

ftfy chooses among these by fixed rules. Statistical detectors guess from all code pages, and often
take English with one accent for Polish or Chinese.
"""

import codecs
import io
import logging
import math
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from statistics import fmean

from lsum_core.errors import UserError

log = logging.getLogger(__name__)

_UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_WIDE = re.compile("\0[^\0]\0[^\0]\0")  # UTF-16 without its mark, or UTF-32
# These do not occur in English, and are what other code pages' letters and signs turn into.
_MISPLACED = re.compile(
    r"\0|[\xc0-\xff]{4}"  # binary data, or another alphabet
    r"|(?<![\w)])[\xb2\xb3] ?[\d.]|\d\xd0\d"  # a Macintosh's comparisons, and its dash in a range
    r"|\b[\xe1-\xe6\xea-\xf6][a-z]?\b"  # a Greek letter, alone or in a unit, or a DOS comparison
)
_GUESSED = "%s is read as Windows-1252, which gives: %s. If those are wrong, save it as UTF-8."
# This stands for bytes that the encoding lacks. No decoder gives half a surrogate pair by itself.
_UNDECODABLE = "\udcff"
_SAMPLED_LINES = 100

codecs.register_error(__name__, lambda error: (_UNDECODABLE, error.end))


class DamagedLine(str):
    """A line that would come out garbled. A table loses its row, and any other file is refused."""

    reason: str


def decoded_lines(blocks: Iterable[bytes], name: str, longest: float = math.inf) -> Iterator[str]:
    """Yield a file's lines, each with its own ending. Any of them may be a `DamagedLine`."""
    last, has_warned = "", False  # The last line is held back, as the next block may continue it.
    for text, is_guessed, is_final in _decoded(blocks):
        lines = io.StringIO(text := last + text, newline="").readlines()
        if max(map(len, lines), default=0) > longest:
            raise UserError(f"{name} has a line of over {longest:,} characters. Shorten it.")
        last = lines.pop() if lines and not is_final else ""
        if _fault(text, is_guessed):
            lines = [_marked(line, is_guessed) for line in lines]
        if is_guessed and not has_warned:  # One odd byte could be of any code page.
            whole = "".join(line for line in lines if not isinstance(line, DamagedLine))
            if has_warned := not whole.isascii():
                log.warning(_GUESSED, name, " ".join(sorted(set(re.sub("[\0-\x7f]+", "", whole)))))
        yield from lines


def undamaged(lines: Iterable[str], name: str) -> Iterator[str]:
    for line in lines:
        if isinstance(line, DamagedLine):
            raise UserError(f"{name} {line.reason}")
        yield line


def _decoded(blocks: Iterable[bytes]) -> Iterator[tuple[str, bool, bool]]:
    """Yield each block's text, whether it is Windows-1252, and whether the file has ended.

    ASCII reads alike in UTF-8 and Windows-1252, so the first block with other bytes decides.
    """
    encoding, decoder = "ascii", codecs.getincrementaldecoder("ascii")()
    for block in blocks:
        if encoding == "ascii" and not block.isascii():
            decoder = codecs.getincrementaldecoder(encoding := _encoding_of(block))(__name__)
        yield decoder.decode(block), encoding == "cp1252", False
    yield decoder.decode(b"", final=True), encoding == "cp1252", True


def _encoding_of(block: bytes) -> str:
    """Return the encoding of most lines, so that one damaged line does not decide for the rest."""
    from ftfy import guess_bytes  # It is slow to import, and ASCII does not need it.

    if block.startswith(_UTF_16_MARKS):
        return "utf-16"
    lines = islice((line for line in io.BytesIO(block) if not line.isascii()), _SAMPLED_LINES)
    return (
        "cp1252" if fmean(guess_bytes(x)[1].endswith("1252") for x in lines) > 0.5 else "utf-8-sig"
    )


def _fault(text: str, is_guessed: bool) -> re.Match[str] | None:
    """Find bytes that are no text, or what another encoding looks like when it is misread."""
    if (undecodable := re.search(_UNDECODABLE, text)) or not is_guessed:
        return undecodable or _WIDE.search(text)
    from ftfy.badness import BADNESS_RE

    return BADNESS_RE.search(text) or _MISPLACED.search(text)


def _marked(line: str, is_guessed: bool) -> str:
    if not (found := _fault(line, is_guessed)):
        return line
    damaged = DamagedLine(line.replace(_UNDECODABLE, "\N{REPLACEMENT CHARACTER}"))
    near = damaged[max(0, found.start() - 30) : found.start() + 10]
    damaged.reason = (
        f"is damaged, or is not text in UTF-8, UTF-16 or Windows-1252, near {near!r}. Correct it, "
        "and save it as UTF-8."
    )
    return damaged
