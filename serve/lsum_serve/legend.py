"""What each kind of flag means, gravest first, for the page and the API's description."""

from lsum_core.checks.flags import Kind

LEGEND: dict[Kind, str] = {
    "broken": "It repeats itself, breaks off, is not prose, or only remarks on the writing.",
    "contradiction": "The source says otherwise.",
    "number": "The source lacks it, or gives it for something else.",
    "overstated": "It is more sure than the source, or less.",
    "unsupported": "The source does not say this.",
    "omission": "The source's conclusion, harms or certainty are left out.",
    "guarded": "The model was kept from writing a number here, so it may be vague.",
    "jargon": "A lay reader may not know it.",
}
