"""The libraries that only some features need."""

from importlib.util import find_spec

from lsum_core.errors import UserError


def require_library(library: str, feature: str) -> None:
    if find_spec(library) is None:
        raise UserError(f"{feature} needs a library that is missing. Run: pip install {library}")
