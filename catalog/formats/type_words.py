"""The names of types in tests' names, in properties and in tables."""

import re

from runners.common.dtypes import numpy_spelling

_LIBRARY = r"(?:torch|np|numpy|jnp|tf)\."
# Where one spelling begins another, the longer comes first.
TYPE_WORD = re.compile(
    rf"(?:{_LIBRARY})?(?:(?:float|fp?)[468]_?e\d[a-z0-9]*|(?:b?float|u?int|fp|bf)(?:16|32|64|[248])"
    r"|(?:ui?|[fis])(?:8|16|32|64)|complex(?:64|128)|boolean|bool|string|half|float|double)",
    re.IGNORECASE,
)


def type_spelt(word: str) -> str:
    """Returns the type that a word means.

    `torch.float16` and `FP16` are float16. A domain's own type stays as it was written.
    """
    if TYPE_WORD.fullmatch(word):
        word = re.sub(_LIBRARY, "", word.lower())
    return numpy_spelling(word)
