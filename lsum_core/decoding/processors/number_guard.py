"""A beam search that writes no number which the source lacks, and no other in its place.

Ruling a token out would make the model write its next-best number, which looks supported and is
not. So a hypothesis writes the number that it wants most, and no other. A few words later, when the
unit is known too, the number check judges it, and a hypothesis that fails is dropped. Meanwhile one
beam is kept free of unjudged numbers, so that some other wording is always left.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from lsum_core.checks.numbers.numerals import NUMBER_WORDS
from lsum_core.checks.source import ParsedSource
from lsum_core.decoding.beam_search import BeamSearch
from lsum_core.decoding.processors.base import Candidates, LogitsProcessor, MoreTokens
from lsum_core.text.normalize import normalize
from lsum_core.text.span import Span
from lsum_core.text.tokenizer import Tokenizer

WORDS_AFTER = 3  # A number is judged this many words later, as in "12 small randomised trials".
LINKS = {"a", "each", "every", "for", "once", "out", "per", "twice"}  # These do not count as words.
TOKENS_BEFORE = 64  # A number is judged with this much before it, as "Of every 100 women who".
LONGEST_WORD = 20  # No number word has more characters, so a state keeps no more of its word.

_NUMBER_WORD = re.compile(rf"(?<![a-z])(?:{'|'.join(NUMBER_WORDS)})s?$", re.I)
_IN_A_NUMBER = re.compile(r"\d[.,]?$")
_WORD = re.compile(r"[A-Za-z][a-z]+")
_NEVER_ENDINGS = set(NUMBER_WORDS) - {"one"}  # "Prednisone" ends in "one".


@dataclass(frozen=True, slots=True)
class _State:
    """What the guard tracks of one hypothesis. Places count the tokens of its text."""

    word: str = ""  # Its last word so far.
    since: int | None = None  # The place where its unjudged numbers begin.
    words_after: int = 0  # This many words have begun since the last of those numbers.
    is_numeric: bool = False  # Its last token is part of a number.
    may_be_numeric: bool = False  # Its last token may begin one, as the "Th" of "Thirteen" does.


@dataclass(frozen=True, slots=True)
class _Extension:
    score: float
    parent: int
    token: int
    state: _State


class NumberGuard(LogitsProcessor):
    def __init__(self, source: ParsedSource, tokenizer: Tokenizer) -> None:
        self._numbers, self._tokenizer = source.numbers, tokenizer
        self._spellings = source.text.lower().replace("-", "")
        self._piece = cache(tokenizer.piece)
        # Many tokenizers have a lone space before digits and not before words. It opens a number.
        before_digit, before_word = (
            " " in map(self._piece, tokenizer.encode(f"The {each}")) for each in ("1", "was")
        )
        self._space_is_numeric = before_digit and not before_word
        spellings = (gap + word.title() for word in NUMBER_WORDS for gap in ("", " "))
        self._openers = {tokenizer.encode(each)[0] for each in spellings}
        self._states = [_State()]  # There is one for each beam.
        # Where a better hypothesis was dropped: its number's place, and the survivors' tokens.
        self._interventions: list[tuple[int, list[list[int]]]] = []

    def constrain(self, search: BeamSearch, ranked: Candidates, more: MoreTokens) -> Candidates:
        width, texts = search.settings.beams, search.texts
        length, is_last = texts.shape[1], search.tokens_left == 1
        kept: list[_Extension] = []
        dropped: list[tuple[float, int]] = []

        @cache
        def fails(parent: int, since: int, last: int | None) -> bool:
            return self._fails([*texts[parent].tolist(), *([] if last is None else [last])], since)

        for step in self._first_choices(ranked, length):
            before, ends = self._states[step.parent].since, step.token == search.eos
            since = step.state.since if before is None else before
            if is_last and not ends and since is not None:
                failed = since if fails(step.parent, since, step.token) else None
            elif before is not None and (ends or step.state.since != before):
                failed = before if fails(step.parent, before, None) else None
            else:
                failed = None
            if failed is not None:
                dropped.append((step.score, failed))
                continue
            kept.append(step)
            if sum(each.token != search.eos for each in kept) == width:
                break

        going = [step for step in kept if step.token != search.eos]
        if not any(step.state.since is None for step in going) and not (is_last and kept):
            free = next(self._number_free(search, more), None)
            if free and len(going) == width:
                kept.remove(going.pop())
            kept, going = [*kept, *filter(None, [free])], [*going, *filter(None, [free])]

        for score, since in dropped:
            losers = [[*texts[w.parent].tolist(), w.token] for w in kept if w.score < score]
            rank = score / search.tokens.shape[1] ** search.settings.length_penalty
            ended = (each[search.opening :].tolist() for own, each in search.finished if own < rank)
            losers += [[*text, search.eos] for text in ended if len(text) >= since]
            self._interventions.append((since, losers))
        self._states = [step.state for step in going]
        return Candidates(
            np.array([step.score for step in kept], np.float32),
            np.array([step.parent for step in kept], np.int64),
            np.array([step.token for step in kept], np.int64),
        )

    def _first_choices(self, candidates: Candidates, length: int) -> Iterator[_Extension]:
        """Yield the candidates, less those that give a beam a number it did not choose first."""
        first: dict[int, bool] = {}  # Whether each beam's best token continues its number.
        has_number: set[int] = set()
        columns = candidates.scores, candidates.parents, candidates.tokens
        for score, parent, token in zip(*(each.tolist() for each in columns), strict=True):
            before = self._states[parent]
            state = self._after(before, token, length)
            continues = self._continues_number(before, token, state)
            if parent in first and (first[parent] or continues):
                continue
            first.setdefault(parent, continues)
            if state.is_numeric or state.may_be_numeric:
                if parent in has_number:
                    continue
                has_number.add(parent)
            yield _Extension(score, parent, token, state)

    def _continues_number(self, before: _State, token: int, state: _State) -> bool:
        if not (before.is_numeric or _IN_A_NUMBER.search(before.word)):
            return False
        piece = self._piece(token)
        if before.is_numeric:  # "twenty" may go on with "-", or with " five"
            return (
                state.is_numeric or piece in (".", ",") or (piece == "-" and before.word.isalpha())
            )
        return piece[:1].isdigit()

    def _number_free(self, search: BeamSearch, more: MoreTokens) -> Iterator[_Extension]:
        """Yield extensions with no unjudged number, from the best beam that has none."""
        length = search.texts.shape[1]
        for parent, before in enumerate(self._states):
            if before.since is None:
                for score, token in zip(*more(parent), strict=True):
                    state = self._after(before, int(token), length)
                    if state.since is None and token != search.eos and score > -np.inf:
                        yield _Extension(search.scores[parent] + score, parent, int(token), state)

    def _after(self, before: _State, token: int, place: int) -> _State:
        piece = self._piece(token)
        begins = piece[:1].isspace() or self._lacks_a_space(before.word, piece)
        word = piece.lstrip() if begins else before.word[-LONGEST_WORD:] + piece
        since, words_after = (
            before.since,
            before.words_after + (begins and before.word not in LINKS),
        )
        if words_after > WORDS_AFTER:
            since = None
        is_numeric = any(map(str.isnumeric, piece)) or (piece == " " and self._space_is_numeric)
        if is_numeric or _NUMBER_WORD.search(word):
            first = place - (before.may_be_numeric and not begins)
            return _State(word, first if since is None else since, 0, True)
        opens = token in self._openers and word.istitle() and word == piece.lstrip()
        return _State(word, since, words_after, may_be_numeric=opens)

    def _fails(self, tokens: list[int], since: int) -> bool:
        first = max(0, since - TOKENS_BEFORE)
        return self._numbers.lacks(self.text(tokens[first:]), len(self.text(tokens[first:since])))

    def _lacks_a_space(self, word: str, piece: str) -> bool:
        """Return whether this joins a number to a word, as "of580", where the source does not."""
        is_number = piece.isdigit() or piece in _NEVER_ENDINGS
        joined = (word + piece).lower()
        return is_number and bool(_WORD.fullmatch(word)) and joined not in self._spellings

    def text(self, tokens: Sequence[int]) -> str:
        """Decode the tokens, and add the space that a number copied from "(580" lacks."""
        spaced, word = list[int](), ""
        for token in tokens:
            if self._lacks_a_space(word, piece := self._piece(token)):
                spaced += self._tokenizer.encode(" ")
                word = ""
            spaced.append(token)
            word = piece.lstrip() if piece[:1].isspace() else word + piece
        return self._tokenizer.decode(spaced)

    def places(self, tokens: Sequence[int], summary: str) -> list[Span]:
        """Return the winner's words that stand where a better hypothesis had a number."""
        ended = [*tokens, self._tokenizer.eos]
        ranges = [
            (since, len(loser))
            for since, losers in self._interventions
            for loser in losers
            if ended[: len(loser)] == loser
        ]
        spans: list[Span] = []
        for first, last in sorted(ranges):
            first = min(first, len(tokens) - 1)  # The winner may have ended there.
            start, end = (len(normalize(self.text(tokens[:n]))) for n in (first, last))
            if words := _whole_words(summary, start, end):
                if spans and words.start <= spans[-1].end:
                    before = spans.pop()
                    words = Span(before.start, max(before.end, words.end))
                spans.append(words)
        return spans


def _whole_words(text: str, start: int, end: int) -> Span | None:
    words = [
        word for word in re.finditer(r"\S+", text) if word.end() > start and word.start() < end
    ]
    return Span(words[0].start(), words[-1].end()) if words else None
