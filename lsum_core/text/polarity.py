"""Words that carry a finding's sign. Another word in the place of one can reverse the finding."""

import re
from typing import Literal

_NEGATIONS = """no not non none nor neither never nothing nobody nowhere cannot without hardly
    scarcely barely rarely seldom absent absence lack lacks lacked lacking fail fails failed failing
    negative except abnormal free devoid"""
NEGATIONS = frozenset(_NEGATIONS.split())

# These two patterns say which way an amount has changed.
DOWN = (
    r"lower\w*|less\w*|fewer|short\w+|smaller|lighter|earlier|sooner|faster|quicker"
    r"|(?:reduc|decreas|declin|drop|fall)\w*|cuts?|fell|los[stei]\w*"
)
UP = r"higher|more|longer|larger|heavier|later|slower|(?:increas|gain)\w*|r[io]se[ns]?"

Direction = Literal["up", "down", "better", "worse"]
OPPOSITES: dict[Direction, Direction] = {
    "up": "down",
    "down": "up",
    "better": "worse",
    "worse": "better",
}
# These verbs report a change wherever they stand, unlike "grow" or "lose".
CHANGES: dict[Direction, str] = {
    "up": r"(?:increas|lengthen|prolong|boost)\w*|rais(?:e[sd]?|ing)|rose|risen?",
    "down": r"(?:reduc|decreas|shorten|lessen)\w*|lower(?:s|ed|ing)|cuts?|fell|fallen",
    "better": r"improv\w+",
    "worse": r"worsen\w*",
}

# A word with an opposite, which would fit wherever it does.
OPPOSED = re.compile(
    rf"{DOWN}|{UP}"
    r"|(?:high|low|long|short|large|small|great|strong|weak|old|young|fast|slow|earli|late)(?:er|est)"
    r"|(?:rais|enhanc|improv|wors|positiv|negativ|benefi|harm|superior).*"
    r"|high|low|better|best|good|bad|poor|poorer"
    r"|(?:wo)?m[ae]n|(?:fe)?males?|(?:boy|girl|mother|father)s?|early|late|upper|left|right"
)
