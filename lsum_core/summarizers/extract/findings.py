"""A finding in GRADE's standard sentence, where its parts can be read for sure."""

import re

from lsum_core.summarizers.extract.wording import applied, rules

# A treatment is a few words with no verb, negation, scope or mention of the studies among them.
TREATMENT = (
    r"(?:(?!(?i:is|are|was|were|has|have|had|can|may|might|probably|no|not|none|neither|nor|only"
    r"|few|that|which|whether|if|when|while|although|but|however|we|there|stud\w+|trials?|evidence"
    r"|results|analys[ie]s|compared|showed|found|reported|suggest\w*|indicat\w+)\b)[\w'/-]+ ){1,7}?"
)
COMPARED = re.compile(
    rf"Compared with [^,()]+, (?=we are (?:very )?unsure |(?!.*,){TREATMENT}(?:may|probably) )"
)

_VERB = r"(?:reduc|increas|improv|decreas)"
_ONE_CLAUSE = r"(?:(?!\b(?:and|but|while|whereas|although|which|may|was|were|is|are)\b)[^,;:()])+"
_LEADS_TO = r"(?:result|lead)(s?) (?:in|to)"
# "A reduction in pain and an increase in sleep" cannot be put with one verb.
_ONLY_CHANGE = r"(?!participants|people|patients|women|children)(?!.*\b(?:and|or|but|than)\b)"
_NO_DIFFERENCE = r"(?:There (?:was|is|were)|We found) (?:little (?:or|to) )?no"
_STANDARD = rules(
    (
        r"\b(?:It is|It remains|We are|The evidence is) (very )?uncertain(?: as to)?"
        r" (?=whether|if|about)",
        r"We are \1unsure ",
    ),
    (
        r"\b(?:it is|it remains|we are|the evidence is) (very )?uncertain(?: as to)?"
        r" (?=whether|if|about)",
        r"we are \1unsure ",
    ),
    (r"(?<!very )\blittle to no\b", "little or no"),
    (
        r"(?<!more )(?<!less )(?<!most )(?<!very )\blikely(?= (?:reduces|increases"
        r"|improves|makes|results in|leads to) )",
        "probably",
    ),
    (
        rf"\b(may|probably) {_LEADS_TO} little or no difference (?:in|to|on)\b(?!.* (?:or"
        r"|and|but) (?:in|an?) )",
        r"\1 make\2 little or no difference to",
    ),
    *(
        (
            rf"\b(may|probably) {_LEADS_TO} an? {size}{noun} in {_ONLY_CHANGE}",
            rf"\1 {adverb}{verb}\2 ",
        )
        for size, adverb in (("", ""), ("(?:slight|small) ", "slightly "), ("large ", "greatly "))
        for noun, verb in (
            ("(?:reduction|decrease)", "reduce"),
            ("increase", "increase"),
            ("improvement", "improve"),
        )
    ),
    (r"\b(may|probably) decrease(s?)(?= (?:the|pain)\b)", r"\1 reduce\2"),
    # The verb's own hedge says all that these words do.
    (
        r"^(?:The evidence|Our \w+|The results) (?:suggest|indicate)s? that"
        rf" (?={TREATMENT}may {_ONE_CLAUSE}$)",
        "",
    ),
    # These notes are those that `in_words` puts in place of a grade.
    (
        rf"^{_NO_DIFFERENCE} (?:clear )?(?:evidence of (?:a )?)?differences?"
        rf" ({_ONE_CLAUSE}) \(this is very uncertain\)\.$",
        r"We are very unsure whether there is a difference \1.",
    ),
    (
        rf"^{_NO_DIFFERENCE} differences? ({_ONE_CLAUSE}) \(we have little confidence in this\)\.$",
        r"There may be little or no difference \1.",
    ),
    (
        rf"^{_NO_DIFFERENCE} differences? ({_ONE_CLAUSE}) \(we are moderately sure of this\)\.$",
        r"There is probably little or no difference \1.",
    ),
    (
        rf"^({TREATMENT}may {_ONE_CLAUSE}) \(this is very uncertain\)\.$",
        r"\1, but we are very unsure.",
    ),
    (r"\(we have little confidence in this\)", "(the evidence is weak)"),
)
_VERY_UNCERTAIN = re.compile(
    rf"({TREATMENT}{_VERB}e[sd] (?!in |by |from |to ){_ONE_CLAUSE}) \(this is very uncertain\)\."
)
_CONTROL = (
    r"(?:(?!(?:for|in|at|on|after|during|when|over|by|from|to|of|with|and|as"
    r"|because)\b)[\w'/-]++ ?+){1,6}"
)
_COMPARISON = re.compile(
    rf"(?P<finding>(?:We are (?:very )?unsure (?:whether|if) {TREATMENT}{_VERB}es? "
    rf"|{TREATMENT}(?:may|probably) ){_ONE_CLAUSE}?),? (?:when |as )?compared (?:with|to)"
    rf" (?P<control>{_CONTROL})\."
)


def standard(sentence: str, source: str) -> str:
    """Return a finding with its comparison first and its certainty in the verb, or else as it is.

    The `source` tells whether a first word is a name, which keeps its capital when it moves.
    """
    text = re.sub(
        r"^(?:When compared|Compared) (?:with|to) ", "Compared with ", applied(_STANDARD, sentence)
    )
    if doubted := _VERY_UNCERTAIN.fullmatch(text):
        text = f"We are very unsure whether {_lowered(doubted[1], source)}."
    if parts := _COMPARISON.fullmatch(text):
        return f"Compared with {parts['control']}, {_lowered(parts['finding'], source)}."
    return text


def _lowered(text: str, source: str) -> str:
    first = text.split()[0]
    is_name = re.search(rf"[a-z,] {re.escape(first)}\b", source) and first.lower() not in source
    return text if is_name or first[1:] != first[1:].lower() else text[0].lower() + text[1:]
