"""Calls an op's input function, and tells its author what is wrong with what it gives."""

import inspect
import pickle
from typing import Any

import numpy as np

from runners.backends.kernels.library import KernelOp
from runners.cases.case import CaseEnded, Verdict
from runners.cases.values import Array, dtype_name
from runners.common.dtypes import SCORED_ONNX_DTYPES
from runners.common.user_code import in_words, line_of_error, line_of_function
from runners.errors import Mistake
from runners.sources.kernels.draw import Draw, OutputBuffer
from runners.sources.kernels.forms import Form


class KernelArguments:
    """One draw of a kernel's arguments. `tensors`, `buffers` and `writes` go by position among `values`."""

    def __init__(self, op: KernelOp, dtype: str, form: Form, attempt: int = 0) -> None:
        self._op = op
        self.draw = Draw(form, dtype, seed=f"{op.name} {dtype} {form.seed or form.name} {attempt}")
        self.values = self._call_input_function(form)
        self.tensors: dict[int, Array] = {}
        self.buffers: dict[int, OutputBuffer] = {}
        for position, value in enumerate(self.values):
            if isinstance(value, np.ndarray):
                self.tensors[position] = np.array(value, order="C")
            elif isinstance(value, OutputBuffer):
                self.buffers[position] = value
        written = [self._position_of(name) for name in op.writes]
        self.writes = [position for position in written if position in self.tensors]

    def __str__(self) -> str:
        """The reference's call, such as row_sum(float32[3, 33], -1)."""
        words = [
            f"{value.dtype}{list(value.shape)}" if isinstance(value, np.ndarray) else repr(value)[:40]
            for value in self.values
            if not isinstance(value, OutputBuffer)
        ]
        return f"{self._op.name}({', '.join(words)})"

    def pickled_constants(self) -> bytes:
        """Pickles all values, with None in place of tensors and buffers."""
        constants = [None if isinstance(value, np.ndarray | OutputBuffer) else value for value in self.values]
        try:
            return pickle.dumps(constants)
        except Exception as error:
            raise self._mistake(
                f"gave an argument that cannot be pickled. Pass a name in its place. {error}"
            ) from None

    def _call_input_function(self, form: Form) -> list[Any]:
        try:
            values = self._op.inputs(self.draw)
        except MemoryError as error:
            raise CaseEnded(Verdict("skipped", f"Its input function ran out of memory. {error}")) from None
        except (Exception, SystemExit) as error:
            sizes = f", for the sizes {list(form.sizes)}," if form.sizes else ""
            raise self._mistake(f"raised{sizes} {in_words(error)}", line_of_error(error)) from None
        if problem := _wrong_values(values):
            raise self._mistake(problem)
        return list(values)

    def _position_of(self, written: int | str) -> int:
        """Returns the position of a written tensor, given as that or as a parameter of the reference."""
        position = written
        if isinstance(written, str):
            given = [position for position in range(len(self.values)) if position not in self.buffers]
            by_name = dict(zip(inspect.signature(self._op.reference).parameters, given, strict=False))
            position = by_name.get(written, written)
        if not isinstance(position, int) or not (position in self.tensors or position in self.buffers):
            raise Mistake(f"{self._op.line}: writes has {written!r}, which is no tensor of {self}.")
        return position

    def _mistake(self, problem: str, line: str | None = None) -> Mistake:
        line = line or line_of_function(self._op.inputs) or self._op.line
        return Mistake(f"{line}: the input function of {self._op.name} {problem}")


def _wrong_values(values: object) -> str | None:
    if not isinstance(values, list | tuple):
        return f"must return a list of the arguments, and not a {type(values).__name__}."
    for position, value in enumerate(values):
        if isinstance(value, np.ndarray) and dtype_name(value.dtype) not in SCORED_ONNX_DTYPES:
            return f"gave argument {position} as {value.dtype}, and not as real numbers."
        nested = value if isinstance(value, list | tuple) else ()
        if any(isinstance(element, np.ndarray | OutputBuffer) for element in nested):
            return f"gave tensors inside argument {position}. Give each as an argument of its own."
        if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray | np.generic):
            return f"gave argument {position} as a {type(value).__name__}. Tensors must be NumPy's here."
    return None
