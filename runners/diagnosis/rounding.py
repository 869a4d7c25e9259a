"""How far rounding can move a piece's outputs, found by runs in which each node errs as much as it may."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from runners.cases.comparison import distance, wrong_form
from runners.cases.expected import Expected, Near, Tolerance, Within, allowed_error, specimen
from runners.cases.values import Array, Value, float_info, is_float
from runners.real_models.closeness import nearly, problem_with, usual_size
from runners.real_models.masks import ordinary_elements
from runners.real_models.model_file import ModelFile
from runners.real_models.pieces import Piece
from runners.real_models.settling import PlainSettler
from runners.real_models.trace import Trace, TraceStep, ValueOrigin
from runners.real_models.tracer import Tracer
from runners.sources.onnx.references.call import Unspecified

_MARGIN = 4  # since a few runs only sample the ways in which errors may add up
_LAST_PLACES_IN_16_BITS = 4  # a sum's own tolerance would excuse any value there
_MISSED_SHARE = 1 / 16  # of the elements that were seen to jump
_UNLIKE = 100  # times a jump: what moves further, as a mask does, moves for another reason
_ADDITIONS = ("Add", "Sub")


class _Way(NamedTuple):
    """A way for all nodes to be off."""

    share: float  # of each one's tolerance, with a sign
    seed: int | None  # for the signs of the elements. None: all alike


# In pairs, so that a value near a threshold crosses it in one of the two.
_WAYS = [
    _Way(1, 0),
    _Way(-1, 0),
    _Way(1, None),
    _Way(-1, None),
    _Way(1 / 64, 1),
    _Way(-1 / 64, 1),
    _Way(1, 2),
    _Way(-1, 2),
]


class Excess(NamedTuple):
    """What rounding does not explain."""

    problem: str
    expected: list[Expected]


def beyond_rounding(
    trace: Trace, piece: Piece, actual: Sequence[Value], plain: PlainSettler, own_errors: Mapping[str, float]
) -> Excess | None:
    """Returns what rounding cannot explain in the piece's outputs, or None if it explains all.

    `own_errors` are the largest that the backend's nodes make alone in a 16-bit type, by output.
    """
    trusted = [trace.values[name] for name in piece.outputs]
    if len(actual) != len(trusted):
        return Excess(f"Expected {len(trusted)} output(s), got {len(actual)}", list(map(nearly, trusted)))
    moved: list[list[Value]] = [[] for _ in trusted]
    for way in _WAYS:
        tracer = Tracer(ModelFile(piece.model, trace.model.folder), _Nudger(way, plain, own_errors))
        values = tracer.trace(piece.inputs).values
        for runs, name in zip(moved, piece.outputs, strict=True):
            if name in values:
                runs.append(values[name])
        expected = list(map(_spanning, trusted, moved, actual))
        problem = problem_with(piece.outputs, expected, actual)
        if not problem:
            return None
    return Excess(str(problem), expected)


def _spanning(trusted: Value, moved: Sequence[Value], actual: Value) -> Expected:
    """Returns an expectation that holds all the moved values, and more."""
    alike = [value for value in moved if not wrong_form([trusted], [value])]
    if len(alike) < len(moved) and wrong_form([trusted], [actual]):
        return actual  # a rounding can change its shape
    if isinstance(trusted, list) and isinstance(actual, list) and len(actual) == len(trusted):
        by_item = [[np.asarray(run[index]) for run in alike if run] for index in range(len(trusted))]
        return list(map(_spanning, trusted, by_item, actual))
    if not isinstance(trusted, np.ndarray) or not trusted.size or trusted.dtype == object or not alike:
        return nearly(trusted)
    apart = np.array([distance(trusted, np.asarray(value)) for value in alike])
    spread = apart.max(axis=0, initial=0, where=np.isfinite(apart))
    # An element that these few runs have hardly moved may move as much as most others. A mask moves more.
    ordinary = np.asarray(spread)[ordinary_elements(trusted)] if is_float(trusted.dtype) else spread
    usual = float(np.median(ordinary)) if ordinary.size else 0.0
    if not wrong_form([trusted], [actual]):
        spread = _with_missed_jumps(spread, usual, distance(trusted, np.asarray(actual)))
    if trusted.dtype == bool:
        return Within(trusted, Tolerance(undefined=np.asarray(spread > 0)))
    room = _MARGIN * np.maximum(spread, usual)
    if not is_float(trusted.dtype):
        return _integers_within(trusted, room)
    undefined = np.isinf(apart).any(axis=0)  # some run has left the op's domain there, or overflowed
    if not wrong_form([trusted], [actual]):
        undefined &= ~np.isfinite(np.asarray(actual))
    room = np.maximum(room, allowed_error(nearly(trusted)))
    return Within(trusted, Tolerance(absolute=room, undefined=np.asarray(undefined)))


def _with_missed_jumps(spread: Array, usual: float, errors: Array) -> Array:
    """Widens the spread of a few elements that jumped on the backend alone.

    Where rounding makes many elements jump, as at a threshold, a few runs miss some of those that can.
    """
    is_beyond = errors > _MARGIN * np.maximum(spread, usual)
    jump = errors.max(initial=0, where=is_beyond)
    jumps = np.count_nonzero((_MARGIN * spread >= jump) & (spread <= _UNLIKE * jump))
    is_few = np.count_nonzero(is_beyond) <= _MISSED_SHARE * jumps
    return np.where(is_beyond & is_few, errors, spread)


def _integers_within(trusted: Array, room: Array) -> Within:
    if not room.any() or trusted.dtype.kind not in "iu":
        return Within(trusted, Tolerance(undefined=np.asarray(room > 0)))
    limits = np.iinfo(trusted.dtype)
    whole = np.asarray(np.minimum(room, 2**62), np.int64).astype(object)
    low, high = (np.clip(trusted.astype(object) + step, limits.min, limits.max) for step in (-whole, whole))
    return Within(
        trusted, Tolerance(bounds=(np.asarray(low, trusted.dtype), np.asarray(high, trusted.dtype)))
    )


class _Nudger:
    """Lets a trace go on with values that are all off in one way."""

    def __init__(self, way: _Way, plain: PlainSettler, own_errors: Mapping[str, float]) -> None:
        self._way = way
        self._plain = plain
        self._own_errors = own_errors
        self._rng = np.random.default_rng(way.seed or 0)

    def with_reference(self, trace: Trace, step: TraceStep, expected: Sequence[Expected]) -> Sequence[Value]:
        if step.origin is ValueOrigin.SIZE:
            return list(map(specimen, expected))
        if step.node.op_type in _ADDITIONS and isinstance(expected[0], Near):
            # Terms may be added in another order, so the largest sets the last place.
            left, right = (np.abs(np.asarray(trace.values[name], np.float64)) for name in step.node.input)
            nudged = self._nudged(step, step.outputs[0], replace(expected[0], scale=np.maximum(left, right)))
            exact = np.asarray(specimen(expected[0]))
            return [np.where(exact == 0, exact, np.asarray(nudged))]  # x - x is zero on any backend
        return [self._nudged(step, *output) for output in zip(step.outputs, expected, strict=True)]

    def without_reference(self, trace: Trace, step: TraceStep, why: Unspecified) -> Sequence[Value] | None:
        values = self._plain.without_reference(trace, step, why)
        if values is None:
            return None
        return [
            self._nudged(step, name, nearly(value)) for name, value in zip(step.outputs, values, strict=True)
        ]

    def _nudged(self, step: TraceStep, name: str, expected: Expected) -> Value:
        value = specimen(expected)
        if not isinstance(value, np.ndarray) or not value.size:
            return value
        if not isinstance(expected, Near | Within):
            return value
        if isinstance(expected, Within) and expected.tolerance.bounds:
            return np.where(self._shares(value) < 0, *expected.tolerance.bounds).astype(value.dtype)
        if not is_float(value.dtype):
            return value
        with np.errstate(all="ignore"):
            moved = expected.values + self._shares(value) * self._error(name, expected, value)
        moved = np.where(np.isfinite(moved), moved, expected.values)
        if step.node.op_type not in _ADDITIONS and value.min() >= 0:
            moved = np.abs(moved)  # no right backend gives a negative square or probability
        largest = float(float_info(value.dtype).max)
        return np.where(np.abs(moved) <= largest, moved, expected.values).astype(value.dtype)

    def _shares(self, value: Array) -> Array:
        signs = 1 if self._way.seed is None else self._rng.integers(0, 2, value.shape, np.int8) * 2 - 1
        return np.asarray(self._way.share * signs, np.float32)

    def _error(self, name: str, expected: Expected, value: Array) -> Array | float:
        error = allowed_error(expected)
        if value.dtype.itemsize > 2:
            return error
        sizes = np.abs(value.astype(np.float64)) + usual_size(value)
        usual = _LAST_PLACES_IN_16_BITS * float(float_info(value.dtype).eps) * sizes / 2
        return np.asarray(np.minimum(error, np.maximum(usual, self._own_errors.get(name, 0))))
