"""What a model can promise on a backend, from what its ops can."""

from collections import defaultdict
from collections.abc import Sequence

from django.db.models import Q

from catalog.models import Backend, FastMathObservation
from catalog.queries.claims import needs_of
from catalog.queries.floors import floors_in_force
from catalog.queries.model_check.judge import ModelJudge
from catalog.queries.observations import repeatability_of
from catalog.rules.availability import type_needs
from catalog.rules.determinism import CLASSES, Repeatability, weakest
from catalog.rules.model_needs import Judgement
from runners.documents import WIDE
from runners.model_check.documents import ModelContract, Need


class Contracts:
    def __init__(self, judge: ModelJudge) -> None:
        self._judge = judge
        self._observed = repeatability_of(judge.backends, judge.ops)
        relaxed = FastMathObservation.objects.filter(state__backend__in=judge.backends, observed=True)
        self._relaxed = list(
            relaxed.filter(Q(op__in=judge.ops) | Q(op=None)).values_list("state__backend", "flag", "op__name")
        )
        needs = judge.structure.needs
        floor = {(each.domain.name, op) for each in floors_in_force() if each.built_in for op in each.ops}
        self._beyond_floor = sorted({need.op for need in needs if (need.domain, need.op) not in floor})
        self._capabilities = sorted({each for need in needs for each in self._required_by(need)})

    def of(self, backend: Backend, judged: Sequence[tuple[Need, Judgement]]) -> ModelContract:
        classes: dict[str, set[str]] = defaultdict(set)
        unmeasured = set()
        for need in self._judge.structure.needs:
            op = self._judge.op(need)
            seen = self._observed_of(backend, need)
            if observed := weakest([each for each in seen if each.dtype == need.dtype] or seen):
                classes[observed.observed_class].add(need.op)
            else:
                unmeasured.add(need.op)
                if op and op.determinism:
                    classes[op.determinism].add(need.op)
        determinism = max(classes, key=CLASSES.index, default=None)
        fast_math: dict[str, set[str]] = defaultdict(set)
        for key, flag, op_name in self._relaxed:
            if key == backend.pk:
                fast_math[flag] |= {op_name} if op_name else set()
        return ModelContract(
            determinism=determinism,
            determinism_ops=sorted(classes[determinism])
            if determinism in CLASSES[1:] and determinism
            else [],
            determinism_unmeasured=sorted(unmeasured),
            fast_math={flag: sorted(ops) for flag, ops in sorted(fast_math.items())},
            emulated=sorted({types for _, judgement in judged for types in judgement.emulated}),
            capabilities=self._capabilities,
            beyond_floor=self._beyond_floor,
            within_floor=not self._beyond_floor,
        )

    def _observed_of(self, backend: Backend, need: Need) -> list[Repeatability]:
        """Leaves out what was seen with an attribute that the need lacks, if anything else was seen."""
        op = self._judge.op(need)
        observed = self._observed.get((backend.pk, op.pk), []) if op else []
        if len(observed) < 2:
            return observed
        features = {*need.features, WIDE}
        unlike = {
            (case.suite, case.case) for case in self._judge.cases(backend, need) if case.words - features
        }
        return [seen for seen in observed if (seen.suite, seen.case) not in unlike] or observed

    def _required_by(self, need: Need) -> list[str]:
        if not (op := self._judge.op(need)):
            return []
        vocabulary = self._judge.claims.vocabularies[need.domain]
        by_types = (
            each
            for dtype in {need.dtype, *need.types.values()}
            for each in type_needs(dtype or "", vocabulary)
        )
        return [
            " or ".join(each.any_of) for each in (*needs_of(op, vocabulary), *by_types) if not each.version
        ]
