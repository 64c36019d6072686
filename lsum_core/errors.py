"""Failures that need no traceback. The command prints their message alone."""

LOGGERS = ("lsum_core", "lsum_serve", "lsum_jobs")  # Warnings and progress go to these.


class Failure(Exception):
    """An error of the storage or the cluster, and the base of lsum's other errors."""

    exit_code = 1


class UserError(Failure):
    """A user's mistake. Its message names the file, the place and the remedy."""

    exit_code = 2


class Diverged(UserError):
    """The loss, a gradient or a weight stopped being finite."""
