"""The abbreviations that a text defines, after Schwartz and Hearst 2003."""

import re

LETTERS_A_CAPITAL = 20  # A long form has at most this many characters for each of its short form.

_DEFINED = re.compile(r" [(\[]((?=[\w/&+-]*[A-Z])\w[\w/&+-]{1,11})(?=[)\];,])")
_SHORT_FORM = re.compile(r"(?<!\w)\w+(?:[/&+-]\w+)*")
_BOUNDARY = re.compile(r"[\n.;:(\[\])]")


class Abbreviations:
    def __init__(self, text: str) -> None:
        self.long_forms: dict[str, str] = {}
        self._plurals: set[str] = set()
        for match in _DEFINED.finditer(text):
            short = match[1].removesuffix("s")
            before = text[max(0, match.start() - LETTERS_A_CAPITAL * len(short)) : match.start()]
            if sum(map(str.isupper, short)) > 1 and (long := _long_form(short, before)):
                if short != match[1] and short not in self.long_forms:
                    self._plurals.add(short)
                is_capitalised = long[1:].islower() and "'" not in long  # It opened its sentence.
                self.long_forms.setdefault(short, long.lower() if is_capitalised else long)

    def spelt_out(self, text: str) -> str:
        """Return the text with each abbreviation's long form in its place, and no definitions."""
        if not any(short in text for short in self.long_forms) and "\0" not in text:
            return text
        text = _DEFINED.sub(lambda m: "\0" if self._long(m[1]) else m[0], text)
        text = re.sub(r"\0[;,] ?", " (", re.sub(r"\0[)\]]", "", text))
        return _SHORT_FORM.sub(lambda m: self._long(m[0]) or self._in_parts(m[0]), text)

    def _long(self, short: str) -> str | None:
        long = self.long_forms.get(short.removesuffix("s"))
        if long and short.endswith("s"):
            return (
                long
                if long.endswith("s") or " of " in long
                else re.sub("(?<![ae])y$", "ie", long) + "s"
            )
        # "Catheters (ACs)" defines the singular too.
        is_regular = short in self._plurals and long and not long.endswith(("ies", "ses", "ches"))
        return long.removesuffix("s") if long and is_regular else long

    def _in_parts(self, compound: str) -> str:
        if compound.isalnum():
            return compound
        return re.sub(r"\w+", lambda part: self._long(part[0]) or part[0], compound)


def with_long_forms_from(text: str, other: str) -> str:
    """Spell out the text's abbreviations with the words of `other` that have their initials."""

    def spelt_out(short: re.Match[str]) -> str:
        words = r"(?:[ -](?:and|of|in|the))?[ -]".join(rf"{letter}[a-z]+" for letter in short[0])
        long = re.search(rf"\b{words}\b", other, re.I)
        return long[0] if long else short[0]

    return re.sub(r"\b[A-Z]{3,6}\b", spelt_out, text)


def _long_form(short: str, before: str) -> str | None:
    """Return the fewest last words of `before` that hold the short form's letters in order."""
    before = _BOUNDARY.split(before)[-1]
    first, *rest = filter(str.isalnum, short)
    end = len(before)
    for letter in reversed(rest):
        if (
            end := max(before.rfind(case, 0, end) for case in (letter.lower(), letter.upper()))
        ) < 0:
            return None
    starts = [each.start() for each in re.finditer(rf"(?<!\w){first}", before[:end], re.I)]
    words = before[starts[-1] :].split() if starts else [""]
    # The letters of "MMR" are also in "mumps strains", whose last word gives none its initial.
    is_chance = len(words) > 1 and words[-1][0].lower() not in short.lower()
    return None if is_chance else " ".join(words) or None
