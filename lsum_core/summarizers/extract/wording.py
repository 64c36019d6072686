"""Plainer words for a sentence: only changes that are right in every context."""

import re

from lsum_core.summarizers.extract.tables import REPLACEMENTS, find

STRENGTHS = {"very low": "very weak", "low": "weak", "moderate": "fairly strong", "high": "strong"}
AIMS = (
    r"(?:assess|evaluate|determine|examine|investigate|establish|estimate|compare|identify|review"
    r"|summari[sz]e|describe|explore|analy[sz]e|test|study|report|update|[a-z]+ly)"
)

_DOUBLED = re.compile(r"\b(?!that|had)([a-z]{3,}) \1\b", re.I)  # as in "EPDS scale", spelt out
_IN_A_RANGE = re.compile(
    r"(?:low|moderate|high)(?:-|[- ]certainty|[- ]quality)?,?[ -](?:to|or|and)[ -]$"
)
_VERSUS = re.compile(r"(?<= )(?:versus|vs\.?)(?= )")
_ENDS = r"(?=[.,;:)]|$| \(this| (?:or|and|in|for|at|on|after|to|with|was|may|when|but|due)\b)"
_PEOPLE = r"(?:people|patients|adults|women|men|children|babies|those)"
_BIAS = r"(?:selection|performance|detection|attrition|reporting)"
_GRADE = r"(?:[Vv]ery[- ]low|[Ll]ow|[Mm]oderate|[Hh]igh)"
_GRADES = rf"{_GRADE}(?:-?(?:[- ]certainty)?[ -](?:to|or)[ -]{_GRADE})?"
_EVIDENCE = r"(?:\b[Tt]he |^)(?:[Oo]verall )?(?:[Cc]ertainty|[Qq]uality) of (?:the )?evidence"
_ABOUT = r"(?: (?:for|from|on|in|across|behind)(?: (?!and\b|was\b|were\b|is\b)[\w-]+){1,7}?)?"
_OURS = "our confidence in the evidence"

Rules = list[tuple[re.Pattern[str], str]]


def rules(*pairs: tuple[str, str]) -> Rules:
    return [(re.compile(pattern), plainer) for pattern, plainer in pairs]


def applied(changes: Rules, text: str) -> str:
    for pattern, plainer in changes:
        text = pattern.sub(plainer, text)
    return text


# These are plainer only in such a place: "placebo cigarettes" are no "dummy treatment cigarettes".
_IN_CONTEXT = rules(
    (rf"\b(with|to|than|versus|or|and) (?:a )?placebo{_ENDS}", r"\1 a dummy treatment"),
    (
        r"\b((?:may|probably|not|to) (?:slightly )?(?:reduce|increase|decrease)s?|reduces"
        rf"|increases) death{_ENDS}",
        r"\1 the risk of death",
    ),
    (rf"\b(a (?:high|higher|low|lower|significant)) death{_ENDS}", r"\1 death rate"),
    (
        r"(?<!\ba )\b(high|higher|lower|increased|significant|substantial|considerable)"
        rf" (?=(?:illness and )?death{_ENDS})",
        r"\1 rates of ",
    ),
    (r"\b(\w+) \(\1\)", r"\1"),  # The source's own gloss may be the word that replaced its term.
    (
        r"\b((?i:assess|evaluat|determin|examin|investigat|compar|review|test|summari[sz])\w*"
        r"(?: of)?) the (?:effectiveness and safety|safety and effectiveness)",
        r"\1 the benefits and harms",
    ),
    # Only people are unsure, though a rewriter puts that word for any "uncertain".
    (
        r"\b((?:[Ee]vidence|[Ii]t|effects?|results) (?:is|are|was|were)(?: very)?) unsure",
        r"\1 uncertain",
    ),
    (r"\bplacebo (?=groups?\b|arms?\b)", "dummy treatment "),
    (
        r"(\d|\b(?:in|of|for|with|among|[Mm]ore|[Ff]ewer|[Mm]ost|few)) participants\b(?!')",
        r"\1 people",
    ),
    (r"\b(?:individuals|participants)(?= (?:with|who|aged|getting|taking|undergoing)\b)", "people"),
    (rf"\b({_PEOPLE}) undergoing\b", r"\1 having"),
    (rf"\b(with|to|or|versus) no intervention{_ENDS}", r"\1 no treatment"),
    (
        r"\b(?:the|a) majority of(?= (?:the|these|those|them|which|whom|our|all|its|their)\b)",
        "most of",
    ),
    (rf"\b(?:the|a) majority of(?= (?:{_PEOPLE}|cases|studies|trials)\b)", "most"),
    (r"(?<=[a-z] )(?<!and )(?<!but )(?<!not )(?:when|as) (?=compared (?:with|to) )", ""),
    (r"\b(with|involving|included|enrolled|recruited) a total of(?= \d)", r"\1"),
)
_BOILERPLATE = rules(
    (r" \(-[123]\)", ""),  # These are the steps by which GRADE's rating was lowered.
    (r"^\((?:[a-d]|\d)\) (?=To )", ""),
    (
        r"^(?:The|Our) (?:main |primary )?(?:aim|objective|purpose|goal)s?"
        r"(?: of (?:this|the|our)(?: \w+)? (?:study|review))? (?:was|is|were|are):? to "
        r"|^(?:We|This study|This review|The (?:present|current) study) (?:aimed|aims?|sought) to ",
        "We wanted to ",
    ),
    # "To assess pain, a scale was used" has a main clause, and is no aim.
    (
        rf"^To (?={AIMS} )(?!.*[,;] (?:we|[^,;]*\b(?:was|were|may|should))\b)(?!.*\bwe [a-z]+ed\b)",
        "We wanted to ",
    ),
    (
        r"(?<=wanted to )(?:assess|evaluate|determine|examine|investigate|establish|estimate)"
        r"(?! the use)(?= (?:the|whether|if|how|what|which)\b)",
        "find out",
    ),
    (r"(?<=find out )the effectiveness of", "the effects of"),
    (r"^(?:In conclusion|In summary|To sum up|(?:Using|Based on) (?:the )?GRADE(?: \w+)?), ", ""),
    (r" \(according to GRADE\)|,? (?:using|according to) (?:the GRADE \w+|GRADE)(?=\.$)", ""),
    (r"^(?:However|Nevertheless|Nonetheless), ", "But "),
    (r"^(?:Therefore|Thus|Hence|Consequently), ", "So "),
    (r"^(?:In addition|Additionally), ", "Also, "),
    (
        r"^(?:The |Our |A )?(?:[Mm]eta-|[Pp]ooled )analys[ie]s (?=showed|indicated"
        r"|suggested|found)",
        "The combined results ",
    ),
    # Where trials are only counted, their design is a detail.
    (
        r"^(We (?:included|identified|found) (?!no\b)[\w-]+) randomised (trials?)\b"
        r"(?!.*(?:random|stud|trial|design))",
        r"\1 \2",
    ),
    (r"^We identified(?= [\w-]+ (?:\w+ )?(?:stud|trial))", "We found"),
    (
        r"\b(trials?|study|studies) (?:involving|enrolling|that (?:enrolled|included"
        r"|involved))(?= \d)",
        r"\1 with",
    ),
    (r"\b([Nn])o (?:statistically )?significant (?=differences?\b)", r"\1o clear "),
    (r"(?<=difference )(?:was|is) not statistically significant(?=[.;])", "could be due to chance"),
    (
        rf"\brisks? of (?:{_BIAS}(?:,? and |,? or |, | ))*bias(?:es)?\b"
        r"(?! (?:tool|assess|domain|rating|judg|item|criteri|table|concern|against|toward))",
        "risk of misleading results",
    ),
    (r"\b(due to|because of|by|about) (?=risk of misleading)", r"\1 a "),
)
# GRADE's reasons for doubt have other senses in a sentence that is not about the evidence.
_REASONS = rules(
    (r"\bimprecision (?:of|in) (?:the )?(?:effect )?(?:results|estimates?)\b", "imprecise results"),
    (r"\b(serious )imprecision(?=[.,]| and | due )", "very imprecise results"),
    (
        r"(?<!of )\bimprecision(?=[.,]| and | due )|(?<=because of )imprecision(?=[.,]| and )",
        "imprecise results",
    ),
    (r"(?<!serious )(?<!clinical )\binconsistency(?=[.,]| and )", "results that varied"),
    (r"(?<!serious )\bindirectness(?=[.,]| and )", "studies that did not quite fit our question"),
    (r"\bwide confidence intervals\b", "a wide range of possible results"),
)
_CONFIDENCE = rules(
    (rf"{_EVIDENCE}(?={_ABOUT} (?:was|is|ranged from|as|to be) {_GRADE}\b)", _OURS),
    (r"\b(?:judged|graded|assessed|considered)(?= our confidence[^,;]* as )", "rated"),
    (
        rf"\b[Tt]he evidence({_ABOUT} (?:was|is)) of ({_GRADES})[- ]certainty(?=[.,;]| due)",
        rf"{_OURS}\1 \2",
    ),
)


def plain(sentence: str) -> str:
    """Return a sentence of the source in everyday words, without the boilerplate of research."""
    text = re.sub(rf"\b({_GRADES})[- ](?:certainty|quality)(?= evidence)", _strength, sentence)
    text = applied(_CONFIDENCE, text)
    text = applied(_BOILERPLATE, everyday(text))
    if re.search(r"evidence|downgrad", text) and (why := re.search("due to|because of", text)):
        text = text[: why.start()] + applied(_REASONS, text[why.start() :])
    return capitalised(_DOUBLED.sub(r"\1", text))


def everyday(text: str) -> str:
    """Return the text with each hard word that has one safe plain form replaced."""
    for span, new in reversed(list(find(REPLACEMENTS, text))):
        before, old = text[: span.start], span.of(text)
        if "evidence" in old and _IN_A_RANGE.search(before):
            continue  # "Low- to moderate-certainty evidence" has no plain half.
        if old[0].isupper() and re.search(r"(?:^|[.:?] |\n)(?:[-•] )?$", before):
            new = capitalised(new)
        elif old[0].isupper() and not old.startswith("RCT"):
            continue  # It is part of a name, such as "Neonatal Pain Scale".
        article = "n " if re.match("[aeio]|un", new) else " "
        text = re.sub(r"(\ba|^A|\. A)n? $", rf"\1{article}", before) + new + text[span.end :]
    text = applied(_IN_CONTEXT, text)
    return _VERSUS.sub(lambda versus: _versus(text[: versus.start()]), text)


def capitalised(text: str) -> str:
    """Return the text with a capital, unless it opens with a symbol such as "mRNA" or "p53"."""
    return text[0].upper() + text[1:] if re.match(r"[a-z](?: |-?[a-z])", text) else text


def _versus(before: str) -> str:
    _, compares, first = before.rpartition("compar")
    return "compared with" if not compares else "against" if " with " in first else "with"


def _strength(grades: re.Match[str]) -> str:
    words = re.sub(r"[- ]certainty|-(?= )", "", grades[1].lower()).replace("-", " ")
    return re.sub(_GRADE, lambda grade: STRENGTHS[grade[0]], words)
