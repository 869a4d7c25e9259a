"""What the evidence shows would pass in place of a need."""

from collections.abc import Sequence
from itertools import groupby

from msgspec.structs import replace

from catalog.models import Backend
from catalog.queries.model_check.judge import ModelJudge
from catalog.rules.model_needs import lowering
from runners.model_check.documents import Need

_FAMILIES = (("float32", "float16", "bfloat16", "float64"), ("int32", "int64"), ("int8", "uint8"))


def ways_out(judge: ModelJudge, backend: Backend, need: Need) -> list[str]:
    versions, cases = judge.versions(need), judge.cases(backend, need)

    def passes_as(dtype: str) -> bool:
        types = {variable: dtype if each == need.dtype else each for variable, each in need.types.items()}
        return judge.runs(backend, replace(need, dtype=dtype, types=types))

    ways = []
    if opsets := [
        each for each in judge.other_opsets(need.domain) if judge.passes_under(backend, need, each)
    ]:
        ways.append(f"It passes under {opsets_in_words(opsets)}.")
    if dtypes := [each for family in _FAMILIES if need.dtype in family for each in family if passes_as(each)]:
        ways.append(f"It passes in {', '.join(dtypes)}.")
    if (ops := lowering(need, versions, cases)) is not None:
        ways.append(f"It passes once lowered to {', '.join(ops)}." if ops else "It passes once lowered.")
    return ways


def opsets_in_words(opsets: Sequence[int]) -> str:
    """Such as "opsets 7 to 12, 18"."""
    runs = (
        [opset for _, opset in run] for _, run in groupby(enumerate(opsets), lambda each: each[1] - each[0])
    )
    spans = (f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    noun = "opsets" if len(opsets) > 1 else "opset"
    return f"{noun} {', '.join(spans)}"
