"""Failures that need no traceback. The command prints their message alone."""

from collections.abc import Iterator
from contextlib import contextmanager

LOGGERS = ("lsum_core", "lsum_serve", "lsum_jobs")  # Warnings and progress go to these.


class Failure(Exception):
    """An error of the storage or the cluster, and the base of lsum's other errors."""

    exit_code = 1


class UserError(Failure):
    """A user's mistake. Its message names the file, the place and the remedy."""

    exit_code = 2


class EndpointFailure(Failure):
    """A chat endpoint cannot be reached, is overloaded, or gives no whole reply."""


class Diverged(UserError):
    """The loss, a gradient or a weight stopped being finite."""


@contextmanager
def with_remedy(remedy: str) -> Iterator[None]:
    """Add a remedy that only the caller knows, such as a flag, to a `UserError` in the block."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{error} {remedy}") from error
