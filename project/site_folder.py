"""The folder of a static site. It lists the files that Opmatrix wrote, so that no other is ever touched."""

import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from runners.errors import CannotDo

LIST_OF_FILES = ".opmatrix-site"


def check_folder(folder: Path) -> None:
    """Raises CannotDo unless the folder is new, empty, or an earlier site."""
    if folder.exists() and not folder.is_dir():
        raise CannotDo(f"{folder} is a file. Name a folder for the site.")
    if folder.exists() and any(folder.iterdir()) and not (folder / LIST_OF_FILES).is_file():
        raise CannotDo(f"{folder} has files that `opmatrix site` did not write. Name a new or empty folder.")


def write_folder(folder: Path, files: Iterable[tuple[str, bytes]]) -> int:
    """Writes the files in place of an earlier site's, and returns their number.

    The earlier site stays as it is until all of them are ready.
    """
    with tempfile.TemporaryDirectory(prefix="opmatrix-") as scratch:
        names = []
        # Without .nojekyll, GitHub Pages would turn support.md into a second support.html.
        for name, content in (*files, (".nojekyll", b"")):
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, name).write_bytes(content)
            names.append(name)
        earlier = _earlier_files(folder)
        if foreign := [name for name in names if name not in earlier and (folder / name).exists()]:
            raise CannotDo(
                f"{folder / foreign[0]} is a file that `opmatrix site` did not write. Move it away."
            )
        _write_list_of_files(folder, {*earlier, *names})  # so that an interrupted run can be repeated
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(Path(scratch, name), folder / name)
    for name in earlier.difference(names):
        _remove(folder, name)
    _write_list_of_files(folder, names)
    return len(names)


def _earlier_files(folder: Path) -> set[str]:
    """Returns the files that the folder's list names, without any that lie outside the folder."""
    listing = folder / LIST_OF_FILES
    names = listing.read_text().splitlines() if listing.exists() else []
    return {name for name in names if folder.resolve() in (folder / name).resolve().parents}


def _write_list_of_files(folder: Path, names: Iterable[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / LIST_OF_FILES).write_text("".join(f"{name}\n" for name in sorted(names)))


def _remove(folder: Path, name: str) -> None:
    """Removes a file, and the folders that this leaves empty."""
    (folder / name).unlink(missing_ok=True)
    with suppress(OSError):  # a folder that is not empty stays
        for parent in Path(name).parents[:-1]:
            (folder / parent).rmdir()
