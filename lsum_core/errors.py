"""Failures that need no traceback. The command prints their message alone."""


class Failure(Exception):
    """Storage or the cluster gave out."""

    exit_code = 1


class UserError(Failure):
    """Its message names the file, the place and the remedy."""

    exit_code = 2


class Diverged(UserError):
    """The loss, a gradient or a weight stopped being finite."""
