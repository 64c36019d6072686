"""Bytes to text, in the encodings that Excel and Notepad save: UTF-8, UTF-16 and Windows-1252.

ftfy chooses among these by fixed rules. Statistical detectors guess from all code pages, and often
take English with one accent for Polish or Chinese.
"""

import codecs
import logging
import re
from collections.abc import Iterable, Iterator

from lsum_core.errors import UserError

log = logging.getLogger(__name__)

# These strict codecs replace ftfy's lenient ones, which accept damaged text.
_CODECS = {"utf-16": "utf-16", "sloppy-windows-1252": "cp1252"}
_UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_WIDE = re.compile("\0[^\0]\0[^\0]\0")  # UTF-16 without its mark, or UTF-32
# These do not occur in English, and are what other code pages' letters and signs turn into.
_MISPLACED = re.compile(
    r"\0|[\xc0-\xff]{4}"  # binary data, or another alphabet
    r"|(?<![\w)])[\xb2\xb3] ?[\d.]|\d\xd0\d"  # a Macintosh's comparisons, and its dash in a range
    r"|\b[\xe1-\xe6\xea-\xf6][a-z]?\b"  # a Greek letter, alone or in a unit, or a DOS comparison
)
_GUESSED = "%s is read as Windows-1252, which gives: %s. If those are wrong, save it as UTF-8."


def decoded(blocks: Iterable[bytes], name: str) -> Iterator[str]:
    """Yield the text of each block of a file, and refuse a file that would come out garbled.

    ASCII reads alike in UTF-8 and Windows-1252, so the first block with other bytes decides.
    """
    encoding, decoder = "ascii", codecs.getincrementaldecoder("ascii")()
    try:
        for block in blocks:
            if decides := encoding == "ascii" and not block.isascii():
                encoding = _encoding_of(block)
                decoder = codecs.getincrementaldecoder(encoding)()
            text = decoder.decode(block)
            if found := _garbled(text) if encoding == "cp1252" else _WIDE.search(text):
                raise _refusal(name, text, found.start())
            if decides and encoding == "cp1252":  # One odd byte could be of any code page.
                signs = " ".join(sorted(set(re.sub("[\0-\x7f]+", "", text))))
                log.warning(_GUESSED, name, signs)
            yield text
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        raise _refusal(name, error.object, error.start) from error


def _encoding_of(block: bytes) -> str:
    from ftfy import guess_bytes  # It is slow to import, and ASCII does not need it.

    # A block of UTF-16 may end within a character, at which ftfy would fail.
    sample = block[:2] if block.startswith(_UTF_16_MARKS) else block
    return _CODECS.get(guess_bytes(sample)[1], "utf-8-sig")


def _garbled(text: str) -> re.Match[str] | None:
    """Find what UTF-8, another alphabet or binary data looks like when read as Windows-1252."""
    from ftfy.badness import BADNESS_RE

    return BADNESS_RE.search(text) or _MISPLACED.search(text)


def _refusal(name: str, content: str | bytes, at: int) -> UserError:
    return UserError(
        f"{name} is damaged, or is not text in UTF-8, UTF-16 or Windows-1252, near "
        f"{content[max(0, at - 30) : at + 10]!r}. Correct it, and save it as UTF-8."
    )
