"""A recipe yields an op's samples for one version and type. The first is also tried wide, under the newest
opset, with its constants fed at run time, and scaled up by `batch`."""

from collections.abc import Callable, Iterator

from onnx import defs

from runners.suites.generated.draw import Draw, Sample

Samples = Iterator[Sample]
Recipe = Callable[[Draw], Samples]

NEWEST_OPSET_READ = 29  # a later version of an op may have changed in a way that no recipe knows


class Unspecified(Exception):
    """The specification gives this version and type no answer to hold a backend to."""


NO_INTEGER_RESULT = "The specification does not say how the result becomes an integer."

RECIPES: dict[str, Recipe] = {}
STRESSES: dict[str, Recipe] = {}  # further samples for `determinism`, in which threads must share an output


def is_confirmed(schema: defs.OpSchema) -> bool:
    return schema.since_version <= NEWEST_OPSET_READ


def recipe(*ops: str, book: dict[str, Recipe] = RECIPES) -> Callable[[Recipe], Recipe]:
    def register(function: Recipe) -> Recipe:
        book.update(dict.fromkeys(ops, function))
        return function

    return register
