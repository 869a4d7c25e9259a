"""Functions of several tensors, element by element."""

from runners.sources.onnx.spaces.book import COMPUTED, Arguments, OpPicker, space


@space("Add", "Sub", "Mul", specials=(*COMPUTED, "the type's limits"))
def arithmetic(pick: OpPicker) -> Arguments:
    shape = pick.shape("result")
    return Arguments(*(pick.tensor(name, pick.broadcast(name, shape)) for name in ("A", "B")))
