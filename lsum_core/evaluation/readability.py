"""The three reading grades of Guo et al., by textstat."""

import warnings

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", message="pkg_resources is deprecated")
    import textstat

GRADES = {
    "flesch_kincaid": textstat.flesch_kincaid_grade,
    "gunning_fog": textstat.gunning_fog,
    "coleman_liau": textstat.coleman_liau_index,
}


def grades(text: str) -> dict[str, float]:
    """A text with no words has no grades."""
    # textstat misses a sentence's end before two white-space characters, and then overgrades.
    text = " ".join(text.split())
    if not any(map(str.isalnum, text)):
        return {}
    return {name: float(grade(text)) for name, grade in GRADES.items()}
