"""How sure a clause is, on the ladder of GRADE: does, probably does, may, uncertain."""

import re
from enum import IntEnum


class Certainty(IntEnum):
    UNCERTAIN = 0
    MAY = 1
    PROBABLY = 2
    SURE = 3


_DOUBT = (
    r"uncertain\w*|unclear|unsure|unknown|inconclusive|no conclusive|may or may not"
    r"|too (?:few|weak|limited|little \w+ to)|(?:very little|no) confidence|not confident"
    r"|(?:not|\w+n't|never)(?: \w+ly| very| yet)? (?:know|known|sure|certain|clear(?! \w+ce))"
    r"|(?:cannot|can't|could ?n[o']t|unable to|(?:not |im)possible to)(?: \w+ly)? "
    r"(?:be sure|be certain|tell|say|determine|conclude|draw|know|estimate|assess)"
    r"|(?:insufficient|not enough)(?: \w+)? (?:evidence|data|information)"
    r"|(?:evidence|data) (?:is|are|was|were) (?:insufficient|not enough)"
    r"|(?:no|none of the)(?: \w+){0,2} (?:stud(?:y|ies)|trials?) (?:reported|assessed|measured)"
    r"|not (?:report|measure)\w*"
)
_WORDING = {
    Certainty.UNCERTAIN: _DOUBT,
    Certainty.MAY: r"(?-i:may)|might|could|possibl[ey]|perhaps|potential(?:ly)?|seem\w*|appear\w*"
    r"|suggest\w*|(?:no|not \w+(?: any)?|little|some|limited|weak)(?: \w+){0,2} (?:evidence|sign)"
    r"|no clear \w+",
    Certainty.PROBABLY: r"probabl[ey]|(?<!more )(?<!less )(?<!as )(?:un)?likely",
}
_GRADES = {
    Certainty.UNCERTAIN: "very[- ]low",
    Certainty.MAY: "(?<!very[- ])low",
    Certainty.PROBABLY: "moderate",
    Certainty.SURE: "(?<!enough )(?<!no )(?<!more )(?<!lack of )high",
}
_WORDED = {level: re.compile(rf"\b(?:{words})\b", re.I) for level, words in _WORDING.items()}
_GRADED = {
    level: re.compile(
        rf"\b{grade}[- ](?:certainty|quality(?= evidence| of (?:the )?evidence|[),;.]))"
        rf"|\b(?:certainty|quality|confidence)(?: of| in)?(?: the)?(?: evidence)?"
        rf"(?::| is| was| as) {grade}\b",
        re.I,
    )
    for level, grade in _GRADES.items()
}
_CONFIDENCE = {  # These are the lay words for a grade.
    Certainty.MAY: re.compile(r"(?<!very )\blittle confidence", re.I),
    Certainty.PROBABLY: re.compile(r"\b(?:moderately|fairly) (?:sure|confident)", re.I),
}
# These words claim more than a plain statement does.
EMPHATIC = re.compile(
    r"\b(?<!not )(?<!not been )(?:prove[ns]?|proof|definite(?:ly)?|certainly|conclusive(?:ly)?"
    r"|guarantee[sd]?|undoubtedly|(?:no|beyond|without) (?:a )?doubt|(?:is|are) (?:now )?"
    r"(?:clear|sure|certain|confident|established) (?:that|to)|always|completely safe)\b",
    re.I,
)


def worded(clause: str) -> tuple[Certainty, str]:
    """Return the certainty of a clause's wording, and the words that hedge it."""
    hedges = ((level, pattern.search(clause)) for level, pattern in _WORDED.items())
    return next(((level, hedge[0]) for level, hedge in hedges if hedge), (Certainty.SURE, ""))


def levels(text: str) -> set[Certainty]:
    """Return every certainty below sure that a text gives, by a hedge or by a grade."""
    tables = (_WORDED, _GRADED, _CONFIDENCE)
    found = {level for table in tables for level, words in table.items() if words.search(text)}
    return found - {Certainty.SURE}


def graded(clause: str) -> tuple[Certainty, str] | None:
    """Return the highest grade that a clause gives its evidence, as in "low-certainty"."""
    grades = ((level, pattern.search(clause)) for level, pattern in reversed(_GRADED.items()))
    return next(((level, grade[0]) for level, grade in grades if grade), None)
