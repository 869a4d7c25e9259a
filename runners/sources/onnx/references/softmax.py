"""Softmax and its kin, and the losses that are built on it."""

import math

import numpy as np

from runners.cases.expected import Expected, allowed_error
from runners.cases.values import Array
from runners.sources.onnx.references.accuracy import precise
from runners.sources.onnx.references.call import Call, require
from runners.sources.onnx.references.error_bounds import epsilon_of, sum_error, with_room
from runners.sources.onnx.references.registry import Outputs, reference


def log_shares(scores: Array, axes: tuple[int, ...]) -> tuple[Array, Array]:
    """Returns the logarithms of the shares, and each lane's top score."""
    top = scores.max(axes, keepdims=True, initial=-np.inf)
    shifted = scores - top
    return shifted - np.log(np.exp(shifted).sum(axes, keepdims=True)), top


def _expected_logarithms(call: Call, logarithms: Array, top: Array, count: int) -> Expected:
    # The top score may be added to the logarithm of the sum, and both then taken from each score.
    return with_room(call.approximate(logarithms, terms=count), epsilon_of(call.dtype) * np.abs(top))


def _axes(call: Call) -> tuple[int, ...]:
    """Returns the axes to normalise. Before version 13, all axes from `axis` on count as one."""
    scores = call["input"]
    require(not np.isnan(scores).any(), "The specification is silent on NaN.")
    axis = call.axis(call["axis"], scores.ndim)
    return (axis,) if call.version >= 13 else tuple(range(axis, scores.ndim))


@reference("Softmax", "LogSoftmax", non_finite=True)
def softmax(call: Call) -> Outputs:
    """Gives no share to a score of minus infinity, as a mask leaves it. A lane needs a finite top score."""
    scores, axes = precise(call["input"]), _axes(call)
    count = math.prod(scores.shape[axis] for axis in axes)
    logarithms, top = log_shares(scores, axes)
    if call.op == "LogSoftmax":
        return [_expected_logarithms(call, logarithms, top, count)]
    shares = np.nan_to_num(np.exp(logarithms))
    largest = shares.max(axes, keepdims=True, initial=0)
    return [call.approximate(shares, largest, count, undefined=~np.isfinite(top))]


@reference("Hardmax", non_finite=True)
def hardmax(call: Call) -> Outputs:
    scores, axes = precise(call["input"]), _axes(call)
    if not scores.size:
        return [call.exact(scores)]
    lanes = scores.reshape(*scores.shape[: axes[0]], -1, *scores.shape[axes[-1] + 1 :])
    marks = np.zeros(lanes.shape)
    np.put_along_axis(marks, lanes.argmax(axes[0], keepdims=True), 1, axes[0])
    return [call.exact(marks.reshape(scores.shape))]


@reference("NegativeLogLikelihoodLoss")
def negative_log_likelihood(call: Call) -> Outputs:
    logarithms = precise(call["input"])
    return [_loss(call, logarithms, np.zeros(logarithms.shape))]


@reference("SoftmaxCrossEntropyLoss")
def cross_entropy(call: Call) -> Outputs:
    scores = precise(call["scores"])
    logarithms, top = log_shares(scores, (1,))
    expected = _expected_logarithms(call, logarithms, top, scores.shape[1])
    errors = np.broadcast_to(epsilon_of(call.dtype) * np.abs(top), scores.shape)
    require(np.isfinite(allowed_error(expected)).all(), "A logarithm overflows.")
    return [_loss(call, logarithms, errors), expected]


def _loss(call: Call, logarithms: Array, errors: Array) -> Expected:
    """Expects the loss, from the log-probabilities and how far each may be off.

    As in the function body and ONNX's own tests, a mean leaves the ignored labels out of its count.
    """
    _, labels, weights = call.padded_inputs(3)
    batch, classes, *sizes = logarithms.shape
    require(labels.shape == (batch, *sizes), "The labels do not fit the scores.")
    require(weights is None or weights.shape == (classes,), "There must be one weight for each class.")
    is_counted = labels != call.get("ignore_index", np.nan)
    labels = np.where(is_counted, labels, 0)
    require(((labels >= 0) & (labels < classes)).all(), "A label is out of range.")
    applied = is_counted * (1.0 if weights is None else precise(weights)[labels])
    losses = -applied * np.take_along_axis(logarithms, labels[:, None], 1)[:, 0]
    errors = np.abs(applied) * np.take_along_axis(errors, labels[:, None], 1)[:, 0]
    sizes_of_losses = np.maximum(np.abs(losses), np.abs(applied))
    if call["reduction"] == "none":
        return with_room(call.approximate(losses, sizes_of_losses, classes), errors)
    require(call["reduction"] in ("sum", "mean"), "There is no such reduction.")
    divisor = 1.0
    if call["reduction"] == "mean":
        divisor = applied.sum()
        require(divisor > 0 and (applied >= 0).all(), "A mean needs positive weights.")
    error = errors.sum() + sum_error(call.dtype, np.abs(losses).sum(), labels.size)
    expected = call.approximate(losses.sum() / divisor, sizes_of_losses.sum() / divisor, labels.size)
    return with_room(expected, error / divisor)
