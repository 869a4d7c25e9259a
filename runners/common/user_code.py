"""Imports the user's own Python, and says on which of its lines something went wrong."""

import sys
import sysconfig
import traceback
from pathlib import Path
from types import FrameType

_ROOT = Path(__file__).parents[2]
_OURS = (str(_ROOT / "runners") + "/", str(_ROOT / "opmatrix") + "/", "<")
_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def allow_imports_from(folder: Path) -> None:
    """Late on the path, so that a checkout there shadows nothing installed, but before our own `tests`."""
    checkout = [str(_ROOT)] if (_ROOT / "manage.py").exists() else []
    sys.path[:] = [*(entry for entry in sys.path if entry not in checkout), str(folder), *checkout]


def line_of_frame(frame: FrameType) -> str:
    return _place(frame.f_code.co_filename, frame.f_lineno)


def line_of_function(function: object) -> str | None:
    code = getattr(function, "__code__", None)
    return _place(code.co_filename, code.co_firstlineno) if code else None


def line_of_error(error: BaseException) -> str | None:
    """The last line that it passed in the user's own files, or else the first in an installed one."""
    if isinstance(error, SyntaxError) and error.filename and not error.filename.startswith("<"):
        return _place(error.filename, error.lineno)
    own = own_frames(error)
    installed = [frame for frame in _foreign_frames(error) if frame.filename.startswith(_INSTALLED[1:])]
    chosen = own[-1:] or installed[:1]
    return _place(chosen[0].filename, chosen[0].lineno) if chosen else None


def own_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """Those in files that are neither ours nor installed."""
    return [frame for frame in _foreign_frames(error) if not frame.filename.startswith(_INSTALLED)]


def _foreign_frames(error: BaseException) -> list[traceback.FrameSummary]:
    frames = traceback.extract_tb(error.__traceback__)
    return [
        frame for frame in frames if not frame.filename.startswith(_OURS) and Path(frame.filename).is_file()
    ]


def in_words(error: BaseException) -> str:
    message = error.msg if isinstance(error, SyntaxError) else str(error)
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


def _place(file: str, line: int | None) -> str:
    path = Path(file)
    return f"{path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path}:{line}"
