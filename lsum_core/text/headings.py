"""The role of a section, such as its methods or results, as its heading tells it."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

Role = Literal[
    "abstract",
    "background",
    "question",
    "search",
    "methods",
    "results",
    "discussion",
    "conclusion",
    "lay summary",
    "keywords",
    "references",
    "back matter",
]

SHORTEST_SENTENCE = 5  # A shorter line is taken for a heading, and not for a sentence.
LONGEST_HEADING = 60  # characters; a longer line is taken for text

# These have no spaces or punctuation, so "A B S T R A C T" and "Authors' conclusions:" match too.
_NAMES: dict[Role, str] = {
    "abstract": "(structured)?abstract",
    "background": "introduction|background|context|importance|rationale|introductionandbackground",
    "question": "((background|introduction|context)(and)?)?(study|review|research)?"
    "(objectives?|aims?|purposes?|questions?)(ofthe(study|review))?",
    "search": "search(methods|strategy)|datasources",
    "methods": "((materials?|patients|subjects|design)(and)?)?method(s|ology)?(andmaterials)?"
    "|(study)?design|settings?|designsettingandparticipants|participants|patients|interventions?"
    "|(selection|eligibility)criteria|studyselection|datacollectionandanalysis|dataextraction"
    "|(main)?outcomes?(and)?measures?|synthesismethods|experimentalprocedures",
    "results": "(main|key|principal|synthesisof|methodsand|measurementsand(main)?"
    "|methodologyprincipal)?(results?|findings)((and)?discussion)?|datasynthesis",
    "discussion": "(general)?discussion|limitations",
    "conclusion": "((authors|reviewers|main|discussionand|summaryand))?conclusions?"
    "((and)?(relevance|significance|implications|perspectives|outlook|future(work|directions)))?"
    "|interpretation|concludingremarks",
    "lay summary": "(plain(language|english)|lay|authors?)(summary|abstract)|(elife)?digest",
    "keywords": "keywords",
    "references": "references(cited)?|bibliography|(literature|works)cited",
    "back matter": "acknowledge?ments?|(trial|systematicreview)?registration"
    "|funding|(competing|conflicts?of|declarationof(competing)?)interests?|authors?contributions"
    "|(supporting|supplementary)(information|materials?|data)|abbreviations|authordetails",
}
_PATTERNS = {role: re.compile(names) for role, names in _NAMES.items()}
_NUMBER = re.compile(r"(\d+(?:\.\d+)*|[IVX]+(?=\.))\.?\s+")


def role_of(heading: str) -> Role | None:
    """Return a heading's role, or None for an unusual heading or a line that is no heading."""
    if len(heading) > LONGEST_HEADING or heading.endswith((".", ",")) or heading[:1].islower():
        return None
    number = _NUMBER.match(heading)
    name = "".join(filter(str.isalnum, heading[number.end() if number else 0 :])).casefold()
    return next((role for role, pattern in _PATTERNS.items() if pattern.fullmatch(name)), None)


def section_roles(sentences: Iterable[str]) -> Iterator[tuple[Role | None, Role | None, bool]]:
    """Yield each sentence's section, the role that it names, and whether it is a bare heading."""
    section: Role | None = None
    for sentence in sentences:
        label, _, rest = sentence.partition(":")  # A heading may run in, as in "RESULTS: We found".
        named = role_of(label.removesuffix("."))
        # Among the results, "Participants" or "Interventions" is a subheading.
        if named and (section, named) != ("results", "methods"):
            section = named
        yield section, named, bool(named) and not rest


def numbered_level(heading: str) -> int | None:
    """Return the depth of a numbered heading, such as 2 for "3.1 Patients", or else None."""
    return number[1].count(".") + 1 if (number := _NUMBER.match(heading)) else None


def without_label(sentence: str) -> str:
    """Return a sentence without a run-in heading, such as "RESULTS:"."""
    label, colon, rest = sentence.partition(":")
    rest = rest.strip()
    return rest[:1].upper() + rest[1:] if colon and rest and role_of(label) else sentence
