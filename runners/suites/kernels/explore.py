"""Random sizes, layouts and choices for a team's own kernels, with each failure shrunk."""

import pickle
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

import msgspec

from runners.cases.case import Case, CaseEnded, Verdict, Wanted
from runners.cases.reproduction import Reproduction, reproduction_of
from runners.cases.shrinking import Step, with_shrunk_cases
from runners.cases.trial import Trial
from runners.checks.correctness import CheckRequest
from runners.checks.shrinking import judge_and_shrink
from runners.errors import CannotDo, Mistake
from runners.sandbox.pool import SandboxPool
from runners.sandbox.sandbox import Sandbox
from runners.sources.kernels.exploring import FormSpace
from runners.sources.kernels.forms import Form
from runners.sources.kernels.requests import DescriptionRequest, TrialRequest
from runners.sources.kernels.source import KernelCase, KernelSource, request_of

_CASES_OF_A_PAIR = 48  # or two for each combination of choices, if that is more
_NAME = re.compile(r"(?P<op>.+)\.(?P<dtype>\w+)\.(?:\d+-)?(?P<number>\d{1,18})")


class _KeptCall(msgspec.Struct):
    """A file of a corpus."""

    format: Literal[1]
    domain: str
    op: str
    dtype: str
    form: Form


@dataclass(frozen=True)
class _Call:
    """A kernel's call, as a Shrinkable. Only a child can describe it, since that takes the team's code."""

    request: TrialRequest
    space: FormSpace
    sandbox: Sandbox | None = None

    def as_case(self, original: Case) -> Case:
        features = self.request.form.conditions
        return msgspec.structs.replace(original, features=features, payload=pickle.dumps(self.request))

    def describe(self) -> str:
        return self.sandbox.prepare(DescriptionRequest(self.request)) if self.sandbox else ""

    def steps(self) -> list[Step]:
        smaller = self.space.smaller_forms(self.request.form)
        return [
            Step(name, partial(replace, self, request=replace(self.request, form=form)))
            for name, form in smaller
        ]


class KernelExplore:
    """The suite `explore` for a team's own kernels. It is an `Examiner` and a `Hunter`."""

    is_parallel = True
    corpus_suffix = ".json"

    def __init__(self, source: KernelSource, wanted: Wanted) -> None:
        self.source = source
        self._wanted = wanted
        self._spaces = {op: FormSpace(forms) for op, forms in source.forms.items()}
        self._trials: dict[str, Trial] = {}  # of the cases asked for by name, which may be reproduced

    def cases(self, wanted: Wanted) -> Iterator[Case]:
        def cases_for(names: list[str]) -> Iterator[Case]:
            for op, dtype in self.source.pairs():
                planned = max(_CASES_OF_A_PAIR, 2 * len(self._spaces[op].by_choices))
                names += [f"{op}.{dtype}.{number}" for number in range(planned)]
            return filter(None, map(self._case_named, dict.fromkeys(names)))

        return with_shrunk_cases(wanted.cases, cases_for, self._call_in)

    def hunt(self, wanted: Wanted, seed: int) -> Iterator[Case | None]:
        pairs = list(self.source.pairs())
        rng = random.Random(seed)
        for number in count():
            op, dtype = rng.choice(pairs)
            yield self._case_named(f"{op}.{dtype}.{seed}-{number}")

    def examine(self, pool: SandboxPool, case: Case) -> Verdict:
        start = partial(self._call_in, case, pool.main)
        verdict = judge_and_shrink(pool, case, start, partial(_judge, pool.main))
        if case.name in self._wanted.cases and verdict.outcome != "skipped":
            self._trials[case.name] = KernelCase(pool.main, request_of(verdict.as_tried or case)).trial()
        return verdict

    def exhibit(self, case: Case) -> Reproduction:
        return reproduction_of(self._trials[case.name])

    def kept_bytes(self, case: Case) -> bytes:
        request = request_of(case)
        kept = _KeptCall(1, self.source.domain.name, request.op, request.dtype, request.form)
        return msgspec.json.format(msgspec.json.encode(kept))

    def kept_case(self, path: Path) -> Case | None:
        try:
            kept = msgspec.json.decode(path.read_bytes(), type=_KeptCall)
        except msgspec.DecodeError as problem:
            raise CannotDo(f"{path} is no case that Opmatrix can try. {problem}") from None
        if kept.domain != self.source.domain.name or (kept.op, kept.dtype) not in self.source.pairs():
            return None
        return self._case(unquote(path.stem), TrialRequest(kept.op, kept.dtype, kept.form))

    def _case_named(self, name: str) -> Case | None:
        """Draws the case with this name, or returns None if no case can have it.

        The name is the seed, so that it is all that another host needs.
        """
        parts = _NAME.fullmatch(name)
        if not parts or parts["op"] not in self._spaces:
            return None
        op, dtype = parts["op"], parts["dtype"]
        if dtype not in self.source.domain.ops[op].dtypes:
            return None
        form = self._spaces[op].random_form(name, int(parts["number"]), dtype)
        return self._case(name, TrialRequest(op, dtype, form))

    def _case(self, name: str, request: TrialRequest) -> Case:
        case = Case(name=name, op=request.op, domain=self.source.domain.name, dtype=request.dtype)
        return _Call(request, self._spaces[request.op]).as_case(case)

    def _call_in(self, case: Case, sandbox: Sandbox | None = None) -> _Call:
        request = request_of(case)
        return _Call(request, self._spaces[request.op], sandbox)


def _judge(sandbox: Sandbox, case: Case) -> Verdict:
    """Makes the trial in a request of its own, so that the kernel is not blamed for that, and checks it."""
    maker = KernelCase(sandbox, request_of(case))
    try:
        maker.keep_trial_in_child()
    except CaseEnded as ending:
        return ending.verdict
    except Mistake as mistake:  # the survey got through, so the op is just not defined for this form
        return Verdict("skipped", str(mistake))
    return sandbox.answer(CheckRequest(maker.request.execute, case.dtype))
