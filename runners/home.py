import os
from pathlib import Path


def home_folder() -> Path:
    """Holds the embedded database, the embedded broker and the secret key."""
    folder = Path(os.environ.get("OPMATRIX_HOME") or "~/.opmatrix").expanduser().absolute()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
