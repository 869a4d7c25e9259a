"""Calls an op's reference, and tells its author what is wrong with what it gives."""

from copy import deepcopy
from functools import cached_property

import numpy as np

from runners.backends.kernels.calls import KernelCall
from runners.backends.kernels.library import KernelOp
from runners.cases.case import CaseEnded, Verdict
from runners.cases.values import Array, DType, dtype_name, is_float
from runners.common.dtypes import SCORED_ONNX_DTYPES
from runners.common.user_code import in_words, line_of_error
from runners.errors import Mistake
from runners.sources.kernels.arguments import KernelArguments
from runners.sources.kernels.forms import Form


class Example:
    """One draw of an op's arguments, with the reference's results. Making it may raise Mistake."""

    def __init__(self, op: KernelOp, dtype: str, form: Form, attempt: int = 0) -> None:
        self.op = op
        self.dtype = dtype
        self.form = form
        self.arguments = KernelArguments(op, dtype, form, attempt)
        self.tensors = self.arguments.tensors
        self.precise = {  # as the reference gets them
            position: tensor.astype(np.float64) if is_float(tensor.dtype) else tensor
            for position, tensor in self.tensors.items()
        }
        try:
            self._returned, afterwards = self._run_reference(self.precise)
        except MemoryError as error:
            raise CaseEnded(Verdict("skipped", f"Its reference ran out of memory. {error}")) from None
        except (Exception, SystemExit) as error:
            raise self.mistake(f"raised {in_words(error)}", line_of_error(error)) from None
        self._changed = [
            position
            for position in self.arguments.writes
            if not self._returned or not np.array_equal(afterwards[position], self.precise[position])
        ]
        self.results = [*self._returned, *(afterwards[position] for position in self._changed)]
        self._check_results()

    @property
    def largest(self) -> int:
        """The number of elements in its largest tensor."""
        return max(array.size for array in (*self.tensors.values(), *self.results))

    @property
    def returned_count(self) -> int:
        return len(self._returned)

    @cached_property
    def result_dtypes(self) -> list[DType]:
        """The types in which the kernel must give the results."""
        buffers = [buffer.dtype for buffer in self.arguments.buffers.values()]
        returned = [self._kernels_type(result.dtype) for result in self._returned[len(buffers) :]]
        return [*buffers, *returned, *(self.tensors[position].dtype for position in self._changed)]

    def results_for(self, tensors: dict[int, Array]) -> list[Array] | None:
        """Returns the reference's results with these in place of some tensors, or None if it raises."""
        try:
            returned, afterwards = self._run_reference(self.precise | tensors)
        except Exception:
            return None
        return [*returned, *(afterwards[position] for position in self._changed)]

    def has_shapes_of(self, results: list[Array]) -> bool:
        return [result.shape for result in results] == [result.shape for result in self.results]

    def kernel_call(self) -> KernelCall:
        buffers = self.arguments.buffers
        returned = range(len(buffers), len(self._returned))
        return KernelCall(
            op=self.op.name,
            dtype=self.dtype,
            constants=self.arguments.pickled_constants(),
            tensors=list(self.tensors),
            buffers={position: (buffer.shape, buffer.dtype.name) for position, buffer in buffers.items()},
            layout=self.form.layout,
            nan_guards=self.form.twist == "nan-guards",
            writes=self.arguments.writes,
            returns_outputs=bool(returned),
            changed_by_reference=self._changed,
            # NumPy gives sums and indices in 64 bits unasked, which says nothing of the kernel's type.
            any_integer_type=[index for index in returned if self.result_dtypes[index] == np.int64],
        )

    def mistake(self, problem: str, line: str | None = None) -> Mistake:
        return Mistake(f"{line or self.op.line}: for {self.arguments}, the reference {problem.rstrip()}")

    def _run_reference(self, tensors: dict[int, Array]) -> tuple[list[Array], dict[int, Array]]:
        """Runs the reference on copies. Returns its results, and its tensors afterwards."""
        own = {position: tensor.copy() for position, tensor in tensors.items()}
        arguments = [
            own[position] if position in own else deepcopy(value)
            for position, value in enumerate(self.arguments.values)
            if position not in self.arguments.buffers
        ]
        with np.errstate(all="ignore"):
            returned = self.op.reference(*arguments)
        if returned is None:
            return [], own
        several = returned if isinstance(returned, tuple | list) else [returned]
        return [np.asarray(result) for result in several], own

    def _check_results(self) -> None:
        buffers = self.arguments.buffers.values()
        if not self.results:
            raise self.mistake("returned nothing")
        if len(buffers) > len(self._returned):
            raise self.mistake(
                f"gave {len(self._returned)} result(s) for {len(buffers)} draw.output buffer(s)"
            )
        for index, result in enumerate(self.results):
            if dtype_name(result.dtype) not in SCORED_ONNX_DTYPES:
                raise self.mistake(f"gave result {index} as {result.dtype}, and not as real numbers")
            if is_float(result.dtype) and np.isnan(result).any():
                raise self.mistake(f"gave NaN in result {index}. Draw only what the op is defined for")
        for buffer, result in zip(buffers, self.results, strict=False):
            if buffer.shape != result.shape:
                raise self.mistake(
                    f"gave the shape {list(result.shape)} for draw.output's {list(buffer.shape)}"
                )

    def _kernels_type(self, references: DType) -> DType:
        """Returns the type in which the kernel must give a result that the reference gives in this one.

        Float64 stands for the case's type, as it does in the reference's arguments.
        """
        if references == np.uint64 and self.dtype != "uint64":
            return np.dtype(np.int64)
        if references != np.float64:
            return references
        candidates = [
            self.arguments.draw.dtype,
            *(tensor.dtype for tensor in self.tensors.values()),
            references,
        ]
        return next(filter(is_float, candidates))
