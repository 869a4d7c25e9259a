"""Tells ONNX Runtime's refusals from its errors, by their wording."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache

from onnxruntime.capi import _pybind_state as native

from runners.backends.base import REFUSAL, CannotTry, Fallback, Unsupported
from runners.documents import Reason

_NO_KERNEL = re.compile(r"(?:implementation|kernel) for (\w+)\((\d+)\)")

# With no kernel for a type it tries the op's function, whose own ops may not take that type.
_BODY_LACKS_TYPE = re.compile(r"Type '\S+' of input parameter .* in node \(\) is invalid")

# The CUDA provider starts without these, and misses them only when a kernel needs them.
_NO_LIBRARY = re.compile(r"(cuDNN|cuFFT) is (unavailable|not available)")


@cache
def _kernel_versions() -> Mapping[str, list[tuple[int, int]]]:
    ranges: dict[str, list[tuple[int, int]]] = {}
    for kernel in native.get_all_opkernel_def():
        ranges.setdefault(kernel.op_name, []).append(kernel.version_range)
    return ranges


def serves(kernel_range: tuple[int, int], version: int) -> bool:
    """True if a kernel with this range of versions serves this version of its op.

    An open-ended kernel serves only the version of the op that it starts at.
    """
    first, last = kernel_range
    return first == version or first < version <= last < 2**31 - 1


def _missing_kernel(op: str, version: int) -> Reason:
    ranges = _kernel_versions().get(op)
    if not ranges:
        return "op"
    return "type" if any(serves(kernel_range, version) for kernel_range in ranges) else "version"


@contextmanager
def refusals() -> Iterator[None]:
    """Raises Unsupported, Fallback or CannotTry in place of the exceptions that mean so."""
    try:
        yield
    except (CannotTry, Fallback, MemoryError):
        raise
    except Exception as error:
        if meaning := _meaning(error):
            raise meaning from error
        raise


def _meaning(error: Exception) -> Exception | None:
    """Returns the exception to raise in its place, or None if it is an error."""
    message = str(error)
    if "fallback to CPU EP has been explicitly disabled" in message:
        return Fallback("ONNX Runtime would hand a node to the CPU.")
    if "Failed to construct locale" in message:
        return CannotTry(f"This host lacks the locale that the case needs: {message}")
    if library := _NO_LIBRARY.search(message):
        return CannotTry(f"This host lacks {library[1]}, which the case needs: {message}")
    if re.search("ValidateOpsetForDomain|Unsupported model IR version", message):
        return Unsupported("opset", message[max(message.find("ONNX Runtime only"), 0) :])
    if re.search("is not a registered function/op|No Op registered|Provider type for .* is not set", message):
        return Unsupported("op", message)
    if _BODY_LACKS_TYPE.search(message):
        return Unsupported("type", message)
    is_not_implemented = isinstance(error, native.NotImplemented)
    kernel = _NO_KERNEL.search(message)
    if is_not_implemented and kernel:
        return Unsupported(_missing_kernel(kernel[1], int(kernel[2])), message)
    if is_not_implemented or REFUSAL.search(message):
        return Unsupported("form", message)
    return None
