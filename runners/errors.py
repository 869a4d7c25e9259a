"""The exceptions by which a command or a backend refuses something."""

from runners.documents import Reason


class CannotDo(Exception):
    """What was asked cannot be done, for a reason the user can act on. Commands exit 2 with it."""


class Mistake(CannotDo):
    """Something is wrong in the user's own file. The message begins with its line."""


class SaidNo(Exception):
    """A gate or a strict run has failed, and has said why. Exit status 1."""


class Unsupported(Exception):
    """The backend itself refused. A kernel's `reason` is "op", "type" or "form"."""

    def __init__(self, reason: Reason, message: str = "") -> None:
        super().__init__(message)
        self.reason = reason


class Fallback(Exception):
    """The backend would run this only on another device than the one asked for."""


class CannotTry(Exception):
    """Our adapter or this host stands in the way, so nothing is learnt about the backend."""


class TransferFailed(CannotTry):
    """A tensor did not reach the device, perhaps because an earlier case has spoiled that."""
