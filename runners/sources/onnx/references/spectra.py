"""Fourier transforms, and the windows that go with them."""

import numpy as np

from runners.cases.expected import Expected
from runners.cases.values import Array
from runners.sources.onnx.references.accuracy import Accuracy, precise
from runners.sources.onnx.references.call import NO_INTEGER_RESULT, Call, require
from runners.sources.onnx.references.registry import Outputs, reference

# The level, and the weights of the cosines of the angle and of twice the angle.
_COSINES = {
    "HannWindow": (0.5, 0.5, 0),
    "HammingWindow": (25 / 46, 21 / 46, 0),
    "BlackmanWindow": (0.42, 0.5, 0.08),
}


def _positive_scalar(call: Call, name: str, default: int | None = None) -> int:
    value = call[name] if default is None else call.get(name, default)
    require(np.ndim(value) == 0 and value > 0, f"The {name} must be a positive scalar.")
    return int(value)


def _signal(parts: Array) -> Array:
    """Returns a real or complex signal, from a last axis with the real part and perhaps the imaginary one."""
    require(parts.shape[-1] in (1, 2), "A signal is real or complex.")
    parts = precise(parts)
    return parts[..., 0] if parts.shape[-1] == 1 else np.asarray(parts[..., 0] + 1j * parts[..., 1])


def _in_parts(call: Call, values: Array, magnitudes: Array) -> Expected:
    """Expects the values with their real and imaginary parts along a last axis."""
    parts = [values.real, values.imag] if np.iscomplexobj(values) else [values]
    return call.approximate(np.stack(parts, -1), magnitudes[..., None])


def _forward(call: Call, signal: Array, length: int, axis: int) -> Expected:
    require(not (call["onesided"] and np.iscomplexobj(signal)), "Only a real signal has one side.")
    transform = np.fft.rfft if call["onesided"] else np.fft.fft
    return _in_parts(call, transform(signal, length, axis), np.abs(signal).sum(axis, keepdims=True))


@reference("DFT")
def fourier(call: Call) -> Outputs:
    rank = call["input"].ndim
    given_axis = call.get("axis", -2)
    require(rank >= (2 if call.version >= 20 else 3) and np.ndim(given_axis) == 0, "A rank is wrong.")
    signal, axis = _signal(call["input"]), call.axis(given_axis, rank)
    require(axis < rank - 1 and signal.shape[axis], "That axis holds no signal.")
    is_to_real = call["inverse"] and call["onesided"]
    usual_length = 2 * (signal.shape[axis] - 1) if is_to_real else signal.shape[axis]
    length = _positive_scalar(call, "dft_length", usual_length)
    if not call["inverse"]:
        return [_forward(call, signal, length, axis)]
    magnitudes = np.abs(signal).sum(axis, keepdims=True)
    overflows = np.asarray(magnitudes, call.dtype) == np.inf
    require(not overflows.any(), "The sum overflows before it is divided.")
    if not is_to_real:
        return [_in_parts(call, np.fft.ifft(signal, length, axis), magnitudes / length)]
    require(np.iscomplexobj(signal), "One side of a spectrum is complex.")
    require(signal.shape[axis] <= length // 2 + 1, "It is unclear how one side of a spectrum is cut.")
    own_mirrors = [index for index in range(signal.shape[axis]) if 2 * index in (0, length)]
    require(not signal.take(own_mirrors, axis).imag.any(), "No real signal has this spectrum.")
    return [_in_parts(call, np.fft.irfft(signal, length, axis), 2 * magnitudes / length)]


@reference("STFT")
def short_fourier(call: Call) -> Outputs:
    require(call["signal"].ndim == 3, "The signal must have rank 3.")
    signal, window = _signal(call["signal"]), call.get("window")
    length = _positive_scalar(call, "frame_length", signal.shape[1] if window is None else window.size)
    require(window is None or window.shape == (length,), "The window must be as long as a frame.")
    frames = np.lib.stride_tricks.sliding_window_view(signal, length, 1)
    frames = frames[:, :: _positive_scalar(call, "frame_step")]
    return [_forward(call, frames if window is None else frames * precise(window), length, 2)]


@reference(*_COSINES)
def window_function(call: Call) -> Outputs:
    output = Accuracy(call.type_named("output_datatype", np.dtype(np.float32)))
    require(output.is_float, NO_INTEGER_RESULT)
    level, first, second = (call["alpha"], call["beta"], 0) if call.has("alpha") else _COSINES[call.op]
    length = _positive_scalar(call, "size")
    period = length if call["periodic"] else length - 1
    require(period, "A symmetric window of one element divides by zero.")
    angles = 2 * np.pi * np.arange(length) / period
    values = level - first * np.cos(angles) + second * np.cos(2 * angles)
    return [output.approximate(values, max(abs(level), abs(first), 1), single=True)]
