class CannotDo(Exception):
    """What was asked cannot be done, for a reason the user can act on. Commands exit 2 with it."""


class SaidNo(Exception):
    """A gate did, and has said why. Exit status 1."""
