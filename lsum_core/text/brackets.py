"""A sentence's asides in brackets, which hold its statistics and its explanations of terms."""

import re
from collections.abc import Callable

# One level of brackets may lie within, as in "(risk ratio (RR) 0.5)".
ASIDE = re.compile(r" ?[(\[]((?:[^()\[\]]++|[(\[][^()\[\]]*+[)\]])*+)[)\]]")
_STATISTICS = re.compile(
    r"\b(?:Cr?[Il]|a?[ROH]R|[SW]?MD|RD|SD|NNT[BH]?)\b|\b[PpNn] ?(?:value )?[=<>≤≥]|\bI ?\^?[2²]"
    r"|(?i:confidence interval|(?:certainty|quality)(?: of(?: the)?)? evidence|low.certainty"
    r"|\b(?:\d+|one|two|three|four|five|six|seven|eight|nine|ten) "
    r"(?:stud(?:y|ies)|trials?|RCTs?|participants)\b)"
)
_SPREAD = re.compile(r"\bCr?[Il]\b|(?:confidence|credible) interval|\bI ?\^?[2²]|\b[Pp] ?[=<>≤≥]")


def without_statistics(sentence: str, keep: Callable[[str], object] = lambda _: False) -> str:
    """Return the sentence without its asides of statistics.

    An aside for which `keep` is true loses only its intervals and P values.
    """

    def shortened(aside: re.Match[str]) -> str:
        if not _STATISTICS.search(aside[1]):
            return aside[0]
        parts = [part for part in re.split("[;,] ", aside[1]) if not _SPREAD.search(part)]
        return f" ({', '.join(parts)})" if parts and keep(aside[1]) else ""

    return ASIDE.sub(shortened, sentence)
