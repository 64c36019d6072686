"""A sentence without its statistics, and with the doubt that they carried put into words."""

import re

from lsum_core.checks.evidence.certainty import Certainty, graded
from lsum_core.checks.evidence.chance import may_be_chance
from lsum_core.checks.evidence.clauses import Clause, clauses
from lsum_core.text.brackets import ASIDE, without_statistics

# GRADE's standard wording for each certainty, where the verb can be changed safely.
_HEDGES = {Certainty.PROBABLY: "probably {}s", Certainty.MAY: "may {}"}
_NOTES = {
    Certainty.PROBABLY: "we are moderately sure of this",
    Certainty.MAY: "we have little confidence in this",
    Certainty.UNCERTAIN: "this is very uncertain",
}
_BY_CHANCE = "this could be due to chance"
_ACTIVE = re.compile(
    r"^(?P<treatment>(?:[\w-]+ ){1,4}?)(?:significantly )?"
    r"(?P<verb>reduce|increase|improve|decrease|lower|shorten|prevent)(?:s|d|ed) "
    r"(?!in\b|by\b|from\b|to\b|with\b)"
)
_NOT_A_SINGLE_TREATMENT = re.compile(
    r"\b(?:was|were|is|are|has|have|had|not|no|with|of|an?|in|and|showed|found|\w+[^sui]s)\b", re.I
)
_NUMBER = r"([-+]?\d*\.?\d+)"
_ESTIMATE = r"(?:[SW]?MD|a?[ROH]R|RD|NNT[BH]?|[Pp]|I ?[2²]|n)"
_LOOSE = re.compile(rf"[,;:] {_ESTIMATE} ?[=<>]? ?{_NUMBER}(?: [a-z]{{1,4}})?(?=[,;.]( |$))")
_LOOSE_P_VALUE = re.compile(r"[,;:] ([Pp] ?[=>≥] ?\d?\.\d+)(?=[,;.](?: |$))(?![^()]*\))")
_LIMITS = re.compile(r"\b(?:only|except|unless|if)\b")
_COUNTS = re.compile(r"(?:\d++/\d++|[\d.]+%|[ ,;()\[\]]|and|vs\.?|versus|respectively)+")
_NOTATION = re.compile(
    r"\b[Ppn] ?[=<>≤≥]|\b(?:Cr?I|SD|[SW]?MD|a?[ROH]R|NNT[BH]?)s?\b|±|\bI ?[2²]\b|\((?:Table|Fig)"
    r"|(?i:(?:odds|risk|hazard|rate) ratios?|mean difference|(?:confidence|credible) intervals?)"
    r"(?: \(\w+\))?(?: [\w-]+){0,3}:? -?\d"
)


def in_words(sentence: str) -> str | None:
    """Return the sentence without statistics, or None if it makes no sense without them."""
    parts = list(clauses(_LOOSE_P_VALUE.sub(r" (\1)", sentence)))
    is_doubted = any(each.certainty == Certainty.UNCERTAIN for each in parts)
    text = "".join(each.plain if is_doubted else _clause_in_words(each) for each in parts)
    text = ASIDE.sub(lambda aside: "" if _is_figures(aside[1]) else aside[0], _LOOSE.sub("", text))
    is_whole = text.count("(") == text.count(")")
    return text if is_whole and not _NOTATION.search(text) else None


def _is_figures(aside: str) -> bool:
    """Return whether an aside only gives the groups' figures, as "12/80 versus 19/78" does."""
    is_counts = "/" in aside and _COUNTS.fullmatch(aside)
    compares = re.search(r"\d%? (?:versus|vs\.?|compared (?:with|to)) \d", aside)
    return bool(is_counts or compares) and not _LIMITS.search(aside)


def _limits(aside: str) -> list[str]:
    """Return the conditions among an aside's statistics, as in "(only in adults; RR 0.5)"."""
    parts = re.split("[;,] ", aside)
    return [each for each in parts if _LIMITS.search(each) and not _NOTATION.search(each)]


def _clause_in_words(clause: Clause) -> str:
    verb = _ACTIVE.match(clause.plain)
    is_simple = verb and not clause.hedge and not _NOT_A_SINGLE_TREATMENT.search(verb["treatment"])
    asides = [each for each in ASIDE.finditer(clause.text) if not without_statistics(each[0])]
    doubts = [_doubt(aside[0], clause) for aside in asides]
    is_simple = is_simple and len(asides) == 1 and not _limits(asides[0][1])
    if verb and is_simple and doubts[0] in _HEDGES:
        stated = _HEDGES[doubts[0]].format(verb["verb"])
        return f"{verb['treatment']}{stated} {clause.plain[verb.end() :]}"
    text = clause.text
    for aside, doubt in reversed(list(zip(asides, doubts, strict=True))):
        note = _NOTES.get(doubt, "")
        if not note and not clause.hedge and may_be_chance(aside[0], clause):
            note = _BY_CHANCE
        note = "; ".join(filter(None, [*_limits(aside[1]), note]))
        text = text[: aside.start()] + (note and f" ({note})") + text[aside.end() :]
    return text


def _doubt(aside: str, clause: Clause) -> Certainty:
    """Return the grade in an aside, if it is lower than the clause's own words are."""
    grade = None if graded(clause.plain) else graded(aside)  # The words may grade it themselves.
    return grade[0] if grade and grade[0] < clause.certainty else Certainty.SURE
