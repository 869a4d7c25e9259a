class CannotDo(Exception):
    """What was asked cannot be done, for a reason the user can act on. Commands exit 2 with it."""
