"""Long sentences split, but never between a hedge, a negation or a scope and what it governs."""

import re
from functools import lru_cache

from lsum_core.summarizers.extract.findings import TREATMENT
from lsum_core.summarizers.extract.wording import AIMS, capitalised
from lsum_core.text.brackets import ASIDE

LONG_SENTENCE = 18  # words; a shorter one is not split
SHORTEST_PART = 4  # words

FINITE = re.compile(
    r"\b(?:is|are|was|were|may|might|can|could|will|should|has|have|had|did|does|probably|showed"
    r"|reported|found|remains?|suggests?|requires|needs|affects|occurs|[Ww]e \w+)\b"
)
_SUBJECT = r"(?=(?:the|we|there|this|it|its|these|they|their|no|most|some|further|more) )"
# What these words open may reach past a joint.
_DOUBT = re.compile(
    r"\b(?:whether|if|unless|either|neither)\b|(?:unsure|uncertain|unclear|no evidence) that|:",
    re.I,
)
_GOVERNS = re.compile(
    r"\b(?:that|because|when|where|which|who|as|since|while|although|suggest\w*|show\w*)\b"
    r"|^(?:But |So )?(?:In|For|Among|With|At|After|During|Compared|Based|Given|Due"
    r"|Despite|Of|On)\b",
    re.I,
)
# Such words at the end of a list of findings may be meant for all of them.
_SHARED = re.compile(
    r"\b(?:compared|than|when|among|at|after|during|within|for|in (?:[\w-]+ ){0,3}"
    r"(?:people|patients"
    r"|adults|women|men|children|babies|those))\b|\0"
)
# Each joint has the words that open the second sentence, and what the first may not have.
_JOINTS = [
    (re.compile(joint), opening, unless)
    for joint, opening, unless in (
        (r"; (?:however|nevertheless),? |, however,? " + _SUBJECT, "But ", re.compile(":|;")),
        (r"[,;]? (?:but|although) " + _SUBJECT, "But ", _DOUBT),
        (
            r"; (?:therefore|thus|hence),? |, (?:and )?(?:therefore|thus|hence),? " + _SUBJECT,
            "So ",
            _DOUBT,
        ),
        (
            r"; (?!(?:and|or|but|with|while|whereas|which|may|probably|to|for|in"
            r"|however)\b)(?!.*;)",
            "",
            re.compile(f"{_DOUBT.pattern}|;|that"),
        ),
        (r"[,;] and " + _SUBJECT, "", re.compile(f"{_DOUBT.pattern}|{_GOVERNS.pattern}|,|;", re.I)),
        (
            r", which (?=(?:(?:may|can) (?:lead|result|cause)|means|makes|leads|suggests"
            r"|limits) [^,]*$)",
            "This ",
            _DOUBT,
        ),
    )
]
_ALTHOUGH = re.compile(r"Although (?!(?:it|they|this|not|\w+ed|\w+ly) )([^,]+), ([^,]+)")
_AIMS = re.compile(rf"(?:[,;] and|;) (?=to {AIMS} )")
_REASONS = re.compile(
    r"(?:Overall, o|O|We rated o)ur confidence [^,;]*(?:low|moderate)(?: for (?:all"
    r"|most) outcomes)?(,? )(?:mainly )?(?:due to|because of) "
)
_HEDGED = re.compile(
    rf"(?P<subject>{TREATMENT})(?:may|probably) [^;]+?(?P<joint>[,;]? (?P<word>and|but) )"
    r"(?=may |probably \w+s )"
)
_ITEM = r"(?:(?!and\b|or\b|in\b|for\b|with\b|among\b)[\w'-]++ ?+){1,4}"
_LIST = re.compile(
    rf"(.*(?:such as|including|includes?|:)) ((?:{_ITEM}, ){{2,}}{_ITEM},? and {_ITEM})\."
)


@lru_cache(maxsize=1 << 8)  # Choosing within a length asks for the same sentences again and again.
def split(sentence: str) -> str:
    """Return a long sentence as several, or with its list as bullets, where that is safe."""
    if len(sentence.split()) < LONG_SENTENCE:
        return sentence
    if parts := _halves(sentence):
        return f"{split(parts[0] + '.')} {split(capitalised(parts[1]))}"
    listed = _LIST.fullmatch(sentence)
    if listed and FINITE.search(listed[1]) and not FINITE.search(listed[2]):
        return "\n- ".join([listed[1].rstrip(":") + ":", *re.split(",? and |, ", listed[2])]) + "."
    return sentence


def _halves(sentence: str) -> tuple[str, str] | None:
    masked = ASIDE.sub(lambda aside: "\0" * len(aside[0]), sentence)
    if (parts := _ALTHOUGH.fullmatch(sentence)) and all(map(is_clause, parts.groups())):
        return capitalised(parts[1]), f"But {parts[2]}"
    if sentence.startswith("We wanted to") and ":" not in masked and (aim := _AIMS.search(masked)):
        return sentence[: aim.start()], f"We also wanted {sentence[aim.end() :]}"
    if (why := _REASONS.match(masked)) and not FINITE.search(masked, why.end()):
        return sentence[: why.start(1)], f"This is {sentence[why.end(1) :]}"
    for pattern, opening, unless in _JOINTS:
        for joint in pattern.finditer(masked):
            first, rest = masked[: joint.start()], masked[joint.end() :]
            is_whole = is_clause(first) and (opening == "This " or is_clause(rest))
            is_whole |= (
                "however" in joint[0]
                and len(first.split()) > 2 * SHORTEST_PART
                and not re.match("(?:Although|While)", first)
            )
            if is_whole and not unless.search(first) and not first.startswith(opening or "\0"):
                return sentence[: joint.start()], opening + sentence[joint.end() :]
    hedged = _HEDGED.match(masked)
    if hedged and not _GOVERNS.search(hedged[0]) and not _SHARED.search(masked, hedged.end()):
        subject, rest = hedged["subject"], sentence[hedged.end() :]
        has_other_verb = FINITE.search(hedged[0][len(subject) :].partition(" ")[2])
        # "It may help pain, but may make no difference later" still speaks of pain.
        lacks_an_outcome = re.search(r"(?:difference|effect)\b(?! (?:in|to|on)\b)", rest)
        if len(subject.split()) <= SHORTEST_PART and not (has_other_verb or lacks_an_outcome):
            return sentence[: hedged.start("joint")], subject + re.sub(
                r"^may(?! also| not)", "may also" if hedged["word"] == "and" else "may", rest
            )
    return None


def is_clause(text: str) -> bool:
    """Return whether some words have a verb of their own, outside any clause that they contain."""
    main = re.split(r"\b(?:that|which|who|whose|where|when|whether|if|because)\b", text)[0]
    is_subordinate = re.match(r"(?:Although|While|Whilst|Whereas|As|Since)\b", text)
    return len(text.split()) >= SHORTEST_PART and bool(FINITE.search(main)) and not is_subordinate
