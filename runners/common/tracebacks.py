"""Says where in a backend's own Python an exception arose."""

import traceback
from pathlib import Path

_OURS = str(Path(__file__).parents[1])
_FRAMES_SHOWN = 3


def described(error: BaseException) -> str:
    theirs = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((_OURS, "<frozen")) and not _is_plumbing(frame.filename)
    ]
    places = (f"\n  in {frame.name}, {Path(frame.filename).name}:{frame.lineno}" for frame in theirs[::-1])
    return f"{type(error).__name__}: {error}{''.join(list(places)[:_FRAMES_SHOWN])}"


def _is_plumbing(file: str) -> bool:
    return Path(file).is_relative_to(Path(traceback.__file__).parent) and "site-packages" not in file
