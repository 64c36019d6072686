"""One spelling for text that looks the same, in training, evaluation and serving alike."""

import re
import unicodedata

# Publishers use U+2010 and U+2212 for hyphens and minus signs alike.
_HYPHEN = re.compile("[\u2010\u2011\u2212]")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u2060\ufeff\ud800-\udfff]")


def normalize(text: str) -> str:
    """Single spaces, plain hyphens, and one line break between lines that have text."""
    # NFC, since NFKC would turn 10² into 102.
    text = unicodedata.normalize("NFC", _HYPHEN.sub("-", _INVISIBLE.sub("", text)))
    lines = (" ".join(line.split()) for line in text.splitlines())
    return "\n".join(line for line in lines if line)
