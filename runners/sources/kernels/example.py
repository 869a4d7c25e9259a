"""Calls an op's input function and its reference, and tells their author what is wrong with either."""

import inspect
import pickle
from copy import deepcopy
from functools import cached_property
from typing import Any

import numpy as np

from runners.backends.kernels.calls import Call
from runners.backends.kernels.library import Op
from runners.cases.case import CaseEnded, Verdict
from runners.cases.values import Array, DType, dtype_name, is_float
from runners.common.dtypes import SCORED_ONNX_DTYPES
from runners.common.user_code import in_words, line_of_error, line_of_function
from runners.errors import Mistake
from runners.sources.kernels.draw import Draw, Output
from runners.sources.kernels.forms import Form


class Example:
    """One draw of an op's arguments, with the reference's results. Making it may raise Mistake."""

    def __init__(self, op: Op, dtype: str, form: Form, attempt: int = 0) -> None:
        self.op, self.dtype, self.form = op, dtype, form
        self.draw = Draw(form, dtype, seed=f"{op.name} {dtype} {form.name} {attempt}")
        self.arguments = self._drawn_arguments()
        self.tensors = {
            position: np.array(value, order="C")
            for position, value in enumerate(self.arguments)
            if isinstance(value, np.ndarray)
        }
        self.buffers = {
            position: value for position, value in enumerate(self.arguments) if isinstance(value, Output)
        }
        written = [self._position_of(name) for name in op.writes]
        self.writes = [position for position in written if position not in self.buffers]
        self.precise = {
            position: tensor.astype(np.float64) if is_float(tensor.dtype) else tensor
            for position, tensor in self.tensors.items()
        }
        try:
            returned, afterwards = self._run_reference(self.precise)
        except MemoryError as error:
            raise CaseEnded(Verdict("skipped", f"Its reference ran out of memory. {error}")) from None
        except (Exception, SystemExit) as error:
            raise self._mistake(f"raised {in_words(error)}", error) from None
        self._returned_count = len(returned)
        self._changed = [
            position
            for position in self.writes
            if not returned or not np.array_equal(afterwards[position], self.precise[position])
        ]
        self.results = [*returned, *(afterwards[position] for position in self._changed)]
        self._check_results()

    @property
    def largest(self) -> int:
        """The elements of its largest tensor."""
        return max(array.size for array in (*self.tensors.values(), *self.results))

    @cached_property
    def result_dtypes(self) -> list[DType]:
        """The types in which the kernel must give the results."""
        buffers = [buffer.dtype for buffer in self.buffers.values()]
        returned = self.results[len(buffers) : self._returned_count]
        changed = [self.tensors[position].dtype for position in self._changed]
        return [*buffers, *(self._kernels_type(result.dtype) for result in returned), *changed]

    def results_for(self, tensors: dict[int, Array]) -> list[Array] | None:
        """For other values. None if the reference does not take them, or gives other shapes for them."""
        try:
            returned, afterwards = self._run_reference(tensors)
        except Exception:
            return None
        results = [*returned, *(afterwards[position] for position in self._changed)]
        is_alike = [result.shape for result in results] == [result.shape for result in self.results]
        return results if is_alike else None

    def call(self) -> Call:
        constants = [None if isinstance(value, np.ndarray | Output) else value for value in self.arguments]
        try:
            pickled = pickle.dumps(constants)
        except Exception as error:
            problem = "gave an argument that cannot be pickled. Pass a name in its place"
            raise Mistake(
                f"{self._inputs_line}: the input function of {self.op.name} {problem}. {error}"
            ) from None
        returned = range(len(self.buffers), self._returned_count)
        return Call(
            op=self.op.name,
            dtype=self.dtype,
            constants=pickled,
            tensors=list(self.tensors),
            buffers={
                position: (buffer.shape, buffer.dtype.name) for position, buffer in self.buffers.items()
            },
            layout=self.form.layout,
            writes=self.writes,
            returns_outputs=bool(returned),
            changed_by_reference=self._changed,
            # NumPy gives sums and indices in 64 bits unasked, which says nothing of the kernel's type.
            any_integer_type=[index for index in returned if self.result_dtypes[index] == np.int64],
        )

    def described(self) -> str:
        """Such as row_sum(float32[3, 33], -1)."""
        words = [
            f"{value.dtype}{list(value.shape)}" if isinstance(value, np.ndarray) else repr(value)[:40]
            for value in self.arguments
            if not isinstance(value, Output)
        ]
        return f"{self.op.name}({', '.join(words)})"

    def _drawn_arguments(self) -> list[Any]:
        subject = f"the input function of {self.op.name}"
        try:
            arguments = self.op.inputs(self.draw)
        except MemoryError as error:
            raise CaseEnded(Verdict("skipped", f"Its input function ran out of memory. {error}")) from None
        except (Exception, SystemExit) as error:
            sizes = f" for the sizes {list(self.form.sizes)}" if self.form.sizes else ""
            line = line_of_error(error) or self._inputs_line
            raise Mistake(f"{line}: {subject} raised{sizes} {in_words(error)}") from None
        if problem := _wrong_arguments(arguments):
            raise Mistake(f"{self._inputs_line}: {subject} {problem}")
        return list(arguments)

    @property
    def _inputs_line(self) -> str:
        return line_of_function(self.op.inputs) or self.op.line

    def _position_of(self, written: int | str) -> int:
        """A name is that of one of the reference's parameters."""
        position = written
        if isinstance(written, str):
            given = [position for position in range(len(self.arguments)) if position not in self.buffers]
            by_name = dict(zip(inspect.signature(self.op.reference).parameters, given, strict=False))
            position = by_name.get(written, written)
        if not isinstance(position, int) or not (position in self.tensors or position in self.buffers):
            raise Mistake(
                f"{self.op.line}: writes has {written!r}, which is no tensor of {self.described()}."
            )
        return position

    def _run_reference(self, tensors: dict[int, Array]) -> tuple[list[Array], dict[int, Array]]:
        """What it returns, and its tensors afterwards."""
        own = {position: tensor.copy() for position, tensor in tensors.items()}
        arguments = [
            own[position] if position in own else deepcopy(value)
            for position, value in enumerate(self.arguments)
            if position not in self.buffers
        ]
        with np.errstate(all="ignore"):
            returned = self.op.reference(*arguments)
        if returned is None:
            return [], own
        several = returned if isinstance(returned, tuple | list) else [returned]
        return [np.asarray(result) for result in several], own

    def _check_results(self) -> None:
        if not self.results:
            raise self._mistake("returned nothing")
        if len(self.buffers) > self._returned_count:
            raise self._mistake(
                f"gave {self._returned_count} result(s) for {len(self.buffers)} draw.output buffer(s)"
            )
        for index, result in enumerate(self.results):
            if dtype_name(result.dtype) not in SCORED_ONNX_DTYPES:
                raise self._mistake(f"gave result {index} as {result.dtype}, and not as real numbers")
            if is_float(result.dtype) and np.isnan(result).any():
                raise self._mistake(f"gave NaN in result {index}. Draw only what the op is defined for")
        for buffer, result in zip(self.buffers.values(), self.results, strict=False):
            if buffer.shape != result.shape:
                raise self._mistake(
                    f"gave the shape {list(result.shape)} for draw.output's {list(buffer.shape)}"
                )

    def _kernels_type(self, references: DType) -> DType:
        """float64 stands for the case's type, as it does in the reference's arguments."""
        if references == np.uint64 and self.dtype != "uint64":
            return np.dtype(np.int64)
        if references != np.float64:
            return references
        candidates = [self.draw.dtype, *(tensor.dtype for tensor in self.tensors.values()), references]
        return next(filter(is_float, candidates))

    def _mistake(self, problem: str, error: BaseException | None = None) -> Mistake:
        line = (error and line_of_error(error)) or self.op.line
        return Mistake(f"{line}: for {self.described()}, the reference {problem.rstrip()}")


def _wrong_arguments(arguments: object) -> str | None:
    if not isinstance(arguments, list | tuple):
        return f"must return a list of the arguments, and not a {type(arguments).__name__}."
    for position, value in enumerate(arguments):
        if isinstance(value, np.ndarray) and dtype_name(value.dtype) not in SCORED_ONNX_DTYPES:
            return f"gave argument {position} as {value.dtype}, and not as real numbers."
        if isinstance(value, list | tuple) and any(isinstance(item, np.ndarray | Output) for item in value):
            return f"gave tensors inside argument {position}. Give each as an argument of its own."
        if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
            return f"gave argument {position} as a {type(value).__name__}. Tensors must be NumPy's here."
    return None
