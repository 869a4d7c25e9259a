"""Writes the culprits as models of a few nodes, each with its data and a script."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from runners.cases.reproduction import reproduction_of
from runners.cases.trial import Trial
from runners.common.terminal import inert
from runners.diagnosis.diagnose import Diagnosed
from runners.diagnosis.suspect import Suspect
from runners.errors import CannotDo
from runners.measuring.reproduction import SCRIPT, write_reproduction
from runners.real_models.in_child import fits_one_file, take_in_weights

_MOST = 5


def write_reproductions(folder: Path, diagnosed: Diagnosed) -> Iterator[Path]:
    """Writes a reproduction for each kind of culprit, and yields its folder.

    The first goes into `folder`, and the others into numbered folders within it.
    """
    by_ops: dict[tuple[str, ...], Suspect] = {}
    for suspect in diagnosed.suspects:
        by_ops.setdefault(tuple(suspect.culprit.ops), suspect)
    for number, suspect in enumerate(list(by_ops.values())[:_MOST], 1):
        own = folder if number == 1 else folder / str(number)
        _write(own, suspect, diagnosed)
        yield own
    if by_ops:
        for number in range(len(by_ops) + 1, _MOST + 1):
            if (folder / str(number) / SCRIPT).exists():  # from an earlier diagnosis
                shutil.rmtree(folder / str(number))


def _write(folder: Path, suspect: Suspect, diagnosed: Diagnosed) -> None:
    piece = suspect.piece
    culprit = suspect.culprit
    diagnosis = diagnosed.diagnosis
    if not fits_one_file(piece.model):
        raise CannotDo(f"The weights of {culprit.nodes[0]} are past the 2 GiB that a reproduction holds.")
    take_in_weights(piece.model, suspect.trace.model.folder)
    # With no values to expect, the script shows only whether it runs.
    expected = suspect.expected or [None] * len(piece.outputs)
    case = reproduction_of(Trial(piece.model, list(piece.inputs.values()), expected))
    heading = f"{', '.join(culprit.ops)} on {diagnosis.backend} {diagnosis.version}"
    write_reproduction(
        folder, case, diagnosis.backend, diagnosed.options, inert(f"{heading}\n{culprit.detail}")
    )
