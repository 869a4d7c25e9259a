"""Reads from a refusal, or a fallback, which aten ops a PyTorch device has no kernel for."""

import re

from runners.documents import FALLS_BACK, NO_KERNEL, SAMPLES_LINE, Result

_ATEN_OP = re.compile(r"\w+::\w+(?:\.\w+)?")


def missing_kernels(result: Result) -> list[str]:
    """Returns the aten ops that the result's message names. The one that the case met comes first."""
    message = result.message or ""
    if not message.startswith((NO_KERNEL, FALLS_BACK)):
        return []
    return _ATEN_OP.findall(message.partition(SAMPLES_LINE)[0])
