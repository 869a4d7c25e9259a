"""Says where in a backend's own Python an exception arose."""

import traceback
from pathlib import Path

from runners.common.user_code import own_frames

_OURS = str(Path(__file__).parents[1])
_FRAMES_SHOWN = 3


def described(error: BaseException) -> str:
    """Returns the error's class and message, with its innermost frames outside Opmatrix."""
    theirs = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((_OURS, "<frozen")) and not _is_standard_library(frame.filename)
    ]
    shown = theirs[::-1][:_FRAMES_SHOWN]
    # A launcher such as Triton's is several frames deep, and wraps the kernel's own exception.
    own = own_frames(error.__cause__ or error) or own_frames(error)
    if own and not any(frame.filename == own[-1].filename for frame in shown):
        shown.append(own[-1])
    places = [f"\n  in {frame.name}, {Path(frame.filename).name}:{frame.lineno}" for frame in shown]
    return f"{type(error).__name__}: {error}{''.join(places)}"


def _is_standard_library(file: str) -> bool:
    return Path(file).is_relative_to(Path(traceback.__file__).parent) and "site-packages" not in file
