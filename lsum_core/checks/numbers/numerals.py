"""How English spells a number: in digits, or in words."""

import re

_DIGITS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
_TEENS = [
    *("ten", "eleven", "twelve", "thirteen", "fourteen"),
    *("fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
]
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_VALUES = (
    {word: value for value, word in enumerate(["zero", *_DIGITS, *_TEENS])}
    | {word: 10 * value for value, word in enumerate(_TENS, 2)}
    | {"a": 1}
)
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 1e3, "million": 1e6, "billion": 1e9}
DENOMINATORS = {
    **{"half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5},
    **{"sixth": 6, "seventh": 7, "eighth": 8, "ninth": 9, "tenth": 10},
}
NUMBER_WORDS = frozenset({*_VALUES, *_SCALES, *DENOMINATORS} - {"a"})
# A number after one of these is a label, as in "week 12", so another number may follow it at once.
_LABELS = """age aged arm chapter class cohort cycle day days dose fig figure grade group level
    month months omega part phase stage step study table trial type visit wave week weeks year"""
LABELS = frozenset(_LABELS.split())

_DIGIT = "|".join(_DIGITS)
UNDER_100 = rf"(?:(?:{'|'.join(_TENS)})(?:[- ](?:{_DIGIT})\b)?|{'|'.join(_TEENS)}|{_DIGIT})\b"
_HUNDREDS = (
    rf"(?:(?:{UNDER_100}|a)[- ]hundred\b(?:(?: and)?[- ]{UNDER_100}(?! hundred))?|{UNDER_100})"
)
_IN_WORDS = (
    rf"\b(?:(?:{_HUNDREDS}|a) thousand\b(?:,?(?: and)? {_HUNDREDS}(?! thousand))?"
    rf"|{_HUNDREDS}|zero\b|(?<=per )(?:hundred|thousand)\b|a(?= (?:dozen|million|billion)\b))"
)
_POINT = r"(?:[.·•]| · (?!10[\^⁰¹²³⁴-⁹⁻]))"  # The dot of "2 · 10^5" multiplies.
_IN_DIGITS = (
    r"[1-9]\d{0,2}(?: \d{3}){1,6},\d\d?(?!\d|[,.]\d)"  # 1 234,5
    r"|[1-9]\d{0,2}(?:(?:[,']\d{3})+|(?: \d{3})+(?![,%]\d| ?%))(?!\d)"  # 1,234 and 1 234
    rf"(?:{_POINT}\d+)?"
    r"|(?<![\d,])\d+,\d\d?(?!\d|[,.]\d)|0,\d+"  # a decimal comma
    rf"|\d+(?:{_POINT}\d+)?|(?<![\w.)%])\.\d+|(?<=[=<> (])·\d+"
)
NUMERAL = re.compile(
    rf"(?:(?P<digits>{_IN_DIGITS})|(?P<words>{_IN_WORDS}))"
    rf"(?P<half> and a half\b|½)?(?: (?P<scale>{'|'.join(_SCALES)})\b)?",
    re.IGNORECASE | re.ASCII,
)


def read_numeral(match: re.Match[str]) -> tuple[float, float]:
    """Return a numeral's value, and the last place that it states: 0.01 for 0.70, 100 for 1,200."""
    digits = match["digits"] or str(value_of_words(match["words"].lower()))
    digits = re.sub("[, ']", "", re.sub(r"[·•]|(?<=^0),|,(?=\d\d?$)", ".", digits))
    whole, _, decimals = digits.partition(".")
    place = -min(len(decimals), 15) or len(whole.lstrip("0")) - len(whole.strip("0"))
    value, step = float(digits), float(f"1e{place}")
    if match["half"]:
        value, step = value + 0.5, 0.5
    scale = _SCALES.get((match["scale"] or "").lower(), 1)
    return value * scale, step * scale


def value_of_words(words: str) -> int:
    total = group = 0
    for word in re.findall("[a-z]+", words):
        if word == "thousand":
            total, group = (group or 1) * 1000, 0
        else:
            group = (group or 1) * 100 if word == "hundred" else group + _VALUES.get(word, 0)
    return total + group
