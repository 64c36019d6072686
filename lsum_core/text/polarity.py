"""Words that carry a finding's sign. Another word in the place of one can reverse the finding."""

import re

_NEGATIONS = """no not non none nor neither never nothing nobody nowhere cannot without hardly
    scarcely barely rarely seldom absent absence lack lacks lacked lacking fail fails failed failing
    negative except abnormal free devoid"""
NEGATIONS = frozenset(_NEGATIONS.split())

# Common words with an opposite, which fits wherever they do.
OPPOSED = re.compile(
    r"(?:high|low|long|short|large|small|great|strong|weak|old|young|fast|slow|earli|late)(?:er|est)"
    r"|(?:decreas|reduc|declin|rais|enhanc|wors|positiv|negativ|benefi|harm|superior).*"
    r"|high|low|better|best|good|bad|poor|poorer|rise|rises|rose|fall|falls|fell|gain|loss"
    r"|(?:wo)?m[ae]n|(?:fe)?males?|(?:boy|girl|mother|father)s?|early|late|upper|left|right"
)
