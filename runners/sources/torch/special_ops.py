"""The entries that the general oracle would misjudge, and why. A name is an op's, or one variant's."""

import re

# They only copy or select values, which must come out unchanged.
MOVING = re.compile(
    r"(__getitem__|T|mT|t|alias|as_strided|atleast_.d|broadcast_(to|tensors)|cat|.?stack|column_stack|(unsafe_)?"
    r"(chunk|split)|.split|tensor_split|split_with_sizes|clone|contiguous|diag(onal|flat|_embed)?|expand(_as)?|"
    r"(un)?flatten|flip(lr|ud)?|gather|index_select|masked_select|movedim|narrow|permute|ravel|repeat(_interleave)?|"
    r"reshape(_as)?|roll|rot90|select|slice|(un)?squeeze|take(_along_dim)?|tile|transpose|tri[lu]|unbind|unfold|"
    r"view(_as)?|where|abs|neg|amax|amin|max|min|maximum|minimum|sort|msort|topk)(_copy)?"
)

# Their results depend on the type itself, so a wider one gives another answer.
TYPE_DEPENDENT = frozenset({"nextafter", "hash_tensor"})

# They jump, and do no arithmetic before it. Nudging the inputs would excuse a jump in the wrong place.
EXACT = frozenset(
    {"ceil", "floor", "trunc", "round", "frac", "sign", "heaviside", "copysign", "fmod", "frexp", "unique"}
)

# Their integers or truth values come of rounded arithmetic.
ROUNDED_DECISIONS = frozenset({"isclose", "allclose", "linalg.matrix_rank"})

# They compute in floats and cut off, so that an integer may be one short.
TRUNCATING = frozenset({"linspace", "logspace", "masked.logsumexp"})

# They draw random numbers on the way to a result that is not random.
RANDOM_METHOD = frozenset({"svd_lowrank", "pca_lowrank"})

# Their cubic weights are differences of larger numbers, which a 16-bit kernel may work out in 16 bits.
CUBIC = frozenset({"grid_sampler_2d", "nn.functional.grid_sample"})

# In float64 PyTorch approximates them only to about float32's accuracy, and its own tests allow that.
ROUGH_IN_FLOAT64 = re.compile(r"(special\.)?polygamma|special\.bessel_[jy][01]")

# Their entries name the function for all axes, where the op takes the last two.
OTHER_AXES_IN_SCIPY = frozenset({"fft.hfft2", "fft.ihfft2"})

# Aten ops whose usual formula cancels. Their steps are rounded one by one, as PyTorch decomposes them.
LOOKED_INTO = frozenset({"aten::_euclidean_dist", "aten::_log_softmax", "aten::_log_softmax_backward_data"})
