"""The kinds of value that flags take, each with its own message for a bad one."""

import math
from argparse import ArgumentTypeError
from contextlib import suppress
from pathlib import Path

from lsum_core.documents.filters import Condition

HIGHEST_PORT = 65535


def text_of(file: str) -> str:
    try:
        return Path(file).read_text(encoding="utf-8-sig").strip()
    except (OSError, ValueError) as error:
        raise ArgumentTypeError(f"cannot read {file!r} as text in UTF-8") from error


def condition(text: str) -> str:
    try:
        return str(Condition.parse(text))
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from error


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def amount(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise ArgumentTypeError(f"{text!r} is not a number above 0")


def share(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) < 1:
            return float(text)
    raise ArgumentTypeError(f"{text!r} is not a number from 0 to below 1")


def port(text: str) -> int:
    if positive(text) > HIGHEST_PORT:
        raise ArgumentTypeError(f"{text} is above {HIGHEST_PORT}")
    return int(text)
