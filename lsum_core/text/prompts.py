"""A prompt: instructions with a place for the text, and maybe for the length and the grade."""

import re
from typing import Annotated

from pydantic import AfterValidator

TEXT, WORDS, GRADE = "{text}", "{words}", "{grade}"

# Servers read a chat template's marks, such as <|im_end|>, </s> and [INST], wherever they stand.
_MARK = re.compile(r"<(?=[|\uff5c/A-Za-z])|\[(?=/?[A-Z]{4,}(?:_[A-Z]+)*\])")


def _has_its_text(prompt: str) -> str:
    if prompt.count(TEXT) != 1:
        raise ValueError(f"write {TEXT} once, at the place in the prompt where the text goes")
    return prompt


Prompt = Annotated[str, AfterValidator(_has_its_text)]


def filled(prompt: str, **values: object) -> str:
    """Put each value at its name in braces. Other braces, and those in the values, stay."""
    return re.sub(r"\{(\w+)\}", lambda place: str(values.get(place[1], place[0])), prompt)


def inert(text: str) -> str:
    """Return a user's text with a space in any mark that could end it, or open a turn of a chat."""
    return _MARK.sub(r"\g<0> ", text)
