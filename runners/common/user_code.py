"""Imports the user's own Python, and says on which of its lines something went wrong."""

import sys
import sysconfig
import traceback
from pathlib import Path
from types import FrameType

_ROOT = Path(__file__).parents[2]
_OURS = (str(_ROOT / "runners") + "/", str(_ROOT / "opmatrix") + "/", "<")
_PACKAGES = (sysconfig.get_path("purelib"), sysconfig.get_path("platlib"))
_INSTALLED = (sysconfig.get_path("stdlib"), *_PACKAGES)


def allow_imports_from(folder: Path) -> None:
    """Puts the folder on Python's path.

    It goes late, so that a checkout there shadows nothing installed, but before our own `tests`.
    """
    checkout = [str(_ROOT)] if (_ROOT / "manage.py").exists() else []
    sys.path[:] = [*(entry for entry in sys.path if entry not in checkout), str(folder), *checkout]


def line_of_frame(frame: FrameType) -> str:
    return _place(frame.f_code.co_filename, frame.f_lineno)


def line_of_function(function: object) -> str | None:
    code = getattr(function, "__code__", None)
    return _place(code.co_filename, code.co_firstlineno) if code else None


def line_of_error(error: BaseException) -> str | None:
    """Returns `file:line` for where an error arose.

    That is the last line that it passed in the user's own files, or else the first in an installed one.
    """
    if isinstance(error, SyntaxError) and error.filename and not error.filename.startswith("<"):
        return _place(error.filename, error.lineno)
    if own := own_frames(error):
        return _place(own[-1].filename, own[-1].lineno)
    for frame in _foreign_frames(error):
        if frame.filename.startswith(_PACKAGES):
            return _place(frame.filename, frame.lineno)
    return None


def own_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """Returns the error's frames in the user's own files: those that are neither ours nor installed."""
    return [frame for frame in _foreign_frames(error) if not frame.filename.startswith(_INSTALLED)]


def _foreign_frames(error: BaseException) -> list[traceback.FrameSummary]:
    frames = traceback.extract_tb(error.__traceback__)
    return [
        frame for frame in frames if not frame.filename.startswith(_OURS) and Path(frame.filename).is_file()
    ]


def in_words(error: BaseException) -> str:
    """Returns the error's class and message, as in "KeyError: 'alpha'"."""
    message = error.msg if isinstance(error, SyntaxError) else str(error)
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


def _place(file: str, line: int | None) -> str:
    path = Path(file)
    return f"{path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path}:{line}"
