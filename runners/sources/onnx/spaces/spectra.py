"""Fourier transforms, and the windows that go with them."""

import numpy as np

from runners.sources.onnx.spaces.registry import Arguments, OpPicker, space


def _note_length(pick: OpPicker, length: int) -> None:
    if length == 1:
        pick.note("a length of one")
    elif length and length.bit_count() != 1:
        pick.note("an odd length" if length % 2 else "a length that is no power of two")


@space("DFT")
def fourier(pick: OpPicker) -> Arguments:
    rank = pick.choice("rank", [3, 4, 5, 2] if pick.version >= 20 else [3, 4, 5])
    axis = pick.optional("axis", [*range(rank - 1), *range(-2, -rank - 1, -1)])
    usual_axis = -2 if pick.version >= 20 else 1
    along = (usual_axis if axis is None else axis) % rank
    inverse, onesided = pick.optional("inverse", [1]), pick.optional("onesided", [1])
    is_complex = bool(inverse) if onesided else pick.flag("complex")
    if is_complex and not onesided:
        pick.note("a complex signal")
    shape = [pick.size(f"size {index}", most=3) for index in range(rank - 1)] + [2 if is_complex else 1]
    shape[along] = pick.choice("length", [2, 4, 1, 3, 5, 6, 8, 12, 16, 17, 33, 64, 100], "free")
    whole = 2 * (shape[along] - 1) if inverse and onesided else shape[along]
    lengths = {"left out": whole, "the same": whole, "one more": whole + 1, "longer": 2 * whole + 2}
    if not (inverse and onesided):
        lengths |= {"one less": whole - 1, "shorter": whole // 2}
    kind = pick.choice("dft_length", lengths)
    length = lengths[kind]
    if length != whole:
        pick.note("a padded signal" if length > whole else "a cut signal")
    _note_length(pick, length)
    signal = pick.tensor("input", shape)
    if inverse and onesided:  # the bins that are their own mirror images are real
        own_mirrors = [index for index in range(shape[along]) if 2 * index in (0, length)]
        np.moveaxis(signal, along, 0)[own_mirrors, ..., 1] = 0
    length_type = pick.choice("dft_length type", ["int64", "int32"], "free")
    dft_length = None if kind == "left out" else np.array(length, length_type)
    return Arguments(signal, dft_length=dft_length, axis=axis, inverse=inverse, onesided=onesided)


@space("STFT")
def short_fourier(pick: OpPicker) -> Arguments:
    frame = pick.choice("frame", [2, 4, 1, 3, 5, 8, 12, 16])
    integer = pick.choice("type", ["int64", "int32"])
    given = pick.choice("given", ["frame_length", "window", "window and frame_length", "neither"])
    length = frame if given == "neither" else frame + pick.choice("further samples", [0, 1, 4, 9, 40], "free")
    onesided = pick.optional("onesided", [0])
    is_complex = onesided == 0 and pick.flag("complex")
    if is_complex:
        pick.note("a complex signal")
    _note_length(pick, frame)
    return Arguments(
        pick.tensor("signal", (pick.size("batch", most=3), length, 2 if is_complex else 1)),
        frame_step=np.array(pick.choice("frame_step", [1, 2, 3, 7, 50]), integer),
        window=pick.tensor("window", (frame,), 0.25, 2) if "window" in given else None,
        frame_length=np.array(frame, integer) if "frame_length" in given else None,
        onesided=onesided,
    )


@space("HannWindow", "HammingWindow", "BlackmanWindow")
def window_function(pick: OpPicker) -> Arguments:
    floats = [dtype for dtype in pick.types_of("output") if dtype.kind not in "iu"]
    return Arguments(
        size=pick.array(pick.choice("size", [3, 4, 1, 2, 9, 16, 65, 400], "free")),
        periodic=pick.optional("periodic", [0]),
        output_datatype=pick.optional("output_datatype", floats),
        alpha=pick.optional("alpha", [1.0, 0.0]),
        beta=pick.optional("beta", [0.25, -1.0]),
    )
