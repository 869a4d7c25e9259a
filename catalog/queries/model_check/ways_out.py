"""What the evidence shows would pass in place of a need."""

from collections.abc import Sequence

from msgspec.structs import replace

from catalog.models import Backend
from catalog.queries.model_check.judge import ModelJudge
from catalog.rules.model_needs import lowering
from runners.model_check.documents import Need

_FAMILIES = (("float32", "float16", "bfloat16", "float64"), ("int32", "int64"), ("int8", "uint8"))


def ways_out(judge: ModelJudge, backend: Backend, need: Need) -> list[str]:
    """Returns a sentence for each way to make the need pass: another opset, another type, or lowering."""

    def passes_as(dtype: str) -> bool:
        types = {variable: dtype if own == need.dtype else own for variable, own in need.types.items()}
        return judge.runs(backend, replace(need, dtype=dtype, types=types))

    ways = []
    opsets = [opset for opset in judge.other_opsets(need.domain) if judge.passes_under(backend, need, opset)]
    if opsets:
        ways.append(f"It passes under {opsets_in_words(opsets)}.")
    family = next((family for family in _FAMILIES if need.dtype in family), ())
    if dtypes := list(filter(passes_as, family)):
        ways.append(f"It passes in {', '.join(dtypes)}.")
    ops = lowering(need, judge.versions(need), judge.cases(backend, need))
    if ops is not None:
        ways.append(f"It passes once lowered to {', '.join(ops)}." if ops else "It passes once lowered.")
    return ways


def opsets_in_words(opsets: Sequence[int]) -> str:
    """Returns a phrase such as "opsets 7 to 12, 18"."""
    runs: list[list[int]] = []  # of consecutive opsets
    for opset in opsets:
        if runs and opset == runs[-1][-1] + 1:
            runs[-1].append(opset)
        else:
            runs.append([opset])
    spans = (f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    noun = "opsets" if len(opsets) > 1 else "opset"
    return f"{noun} {', '.join(spans)}"
