"""One spelling for text that looks the same, in training, evaluation and serving alike."""

import re
import unicodedata
from typing import Literal

# Publishers use U+2010 and U+2212 for hyphens and minus signs alike.
_HYPHEN = re.compile("[\u2010\u2011\u2212]")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u2060\ufeff\ud800-\udfff]")
EDGE = "\x01"  # It marks the edge of a sub- or superscript, and becomes a space between digits.
_EDGE_IN_A_NUMBER = re.compile(rf"(?<=\d){EDGE}+(?=\d)")
_NO_EXPONENT = re.compile(r"st|nd|rd|th|TM|[\s®™*†‡°]*")
# Every combining accent is in this class, and no writing has 30 of them in a row.
_MANY_MARKS = re.compile(r"([^\w\s\x00-\u02ff]{30})")


def normalize(text: str) -> str:
    """Return the text with single spaces, plain hyphens, and no empty lines."""
    if text.isascii() and text.isprintable() and "  " not in text:  # Most abstracts are so.
        return text.strip()
    text = without_edges(text)
    # The form is NFC, since NFKC would turn 10² into 102.
    text = composed("NFC", _HYPHEN.sub("-", _INVISIBLE.sub("", text)))
    lines = (" ".join(line.split()) for line in text.splitlines())
    return "\n".join(line for line in lines if line)


def composed(form: Literal["NFC", "NFKC"], text: str) -> str:
    """Return Unicode's normal form. Runs of accents are cut, since it sorts them very slowly."""
    return "".join(unicodedata.normalize(form, piece) for piece in _MANY_MARKS.split(text))


def raised(text: str) -> str:
    """Return a superscript as plain text, in which 10 to the 5th is 10^5 and not 105."""
    if _NO_EXPONENT.fullmatch(text):
        return text
    exponent = text.strip()
    space = text[len(text.rstrip()) :]
    return f"^({exponent}){space}" if " " in exponent else f"^{exponent}{EDGE}{space}"


def lowered(text: str) -> str:
    """Return a subscript as plain text."""
    return EDGE + text + EDGE


def without_edges(text: str) -> str:
    return _EDGE_IN_A_NUMBER.sub(" ", text).replace(EDGE, "") if EDGE in text else text
