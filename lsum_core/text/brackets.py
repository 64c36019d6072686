"""A sentence's asides in brackets, which hold its statistics and its explanations of terms."""

import re

# One level of brackets may lie within, as in "(risk ratio (RR) 0.5)".
ASIDE = re.compile(r" ?[(\[]((?:[^()\[\]]++|[(\[][^()\[\]]*+[)\]])*+)[)\]]")
_STATISTICS = re.compile(
    r"\b(?:Cr?I|a?[ROH]R|[SW]?MD|RD|SD|NNT[BH]?)\b|\b[PpNn] ?(?:value )?[=<>≤≥]|\bI ?\^?[2²]"
    r"|(?i:confidence interval|(?:certainty|quality)(?: of(?: the)?)? evidence|low.certainty"
    r"|\b(?:\d+|one|two|three|four|five|six|seven|eight|nine|ten) "
    r"(?:stud(?:y|ies)|trials?|RCTs?|participants)\b)"
)
_SPREAD = re.compile(r"\bCr?I\b|(?:confidence|credible) interval|\bI ?\^?[2²]|\b[Pp] ?[=<>≤≥]")


def without_statistics(sentence: str) -> str:
    """Return the sentence without its asides that hold statistics."""
    return ASIDE.sub(lambda aside: "" if _STATISTICS.search(aside[1]) else aside[0], sentence)


def without_spreads(sentence: str) -> str:
    """Return the sentence without the intervals and P values in its asides. Counts stay."""

    def shortened(aside: re.Match[str]) -> str:
        kept = [part for part in re.split("[;,] ", aside[1]) if not _SPREAD.search(part)]
        return f" ({', '.join(kept)})" if kept else ""

    return ASIDE.sub(shortened, sentence)
