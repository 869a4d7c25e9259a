"""The entries that the general oracle would misjudge, and why. A name is an op's, or one variant's."""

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

# Aten ops whose usual formula cancels. Their steps are rounded one by one, as PyTorch decomposes them.
LOOKED_INTO = frozenset({"aten::_euclidean_dist", "aten::_log_softmax", "aten::_log_softmax_backward_data"})
