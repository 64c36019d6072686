"""Failures that a user can mend. The command prints their message alone and exits with 2."""


class UserError(Exception):
    """Its message names the file, the place and the remedy."""


class Diverged(UserError):
    """The loss, a gradient or a weight stopped being finite."""
