"""Text in the Symbol font, whose codes are those of other letters."""

import re
from string import ascii_letters

# In the Symbol font, an "m" is the mu of a microgram.
_GREEK = "αβχδεφγηιϕκλμνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ"
_SYMBOL = str.maketrans(ascii_letters + "\xa3\xb3\xb4\xb9\xbb\xae\xb7", _GREEK + "≤≥\xd7≠≈→•")


def from_symbol(text: str) -> str:
    return re.sub("[\uf020-\uf0ff]", lambda m: chr(ord(m[0]) - 0xF000), text).translate(_SYMBOL)
