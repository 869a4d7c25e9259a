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
    """Works out one model's contract on each backend."""

    def __init__(self, judge: ModelJudge) -> None:
        self._judge = judge
        self._observed = repeatability_of(judge.backends, judge.ops)
        relaxed = FastMathObservation.objects.filter(state__backend__in=judge.backends, observed=True)
        self._relaxed = list(
            relaxed.filter(Q(op__in=judge.ops) | Q(op=None)).values_list("state__backend", "flag", "op__name")
        )
        needs = judge.structure.needs
        built_in = [floor for floor in floors_in_force() if floor.built_in]
        in_floor = {(floor.domain.name, op) for floor in built_in for op in floor.ops}
        self._beyond_floor = sorted({need.op for need in needs if (need.domain, need.op) not in in_floor})
        self._capabilities = sorted({name for need in needs for name in self._required_by(need)})

    def of(self, backend: Backend, judged: Sequence[tuple[Need, Judgement]]) -> ModelContract:
        """Returns the model's contract on the backend."""
        ops_by_class, unmeasured = self._determinism_classes(backend)
        determinism = max(ops_by_class, key=CLASSES.index, default=None)
        to_blame = set() if determinism is None or determinism == CLASSES[0] else ops_by_class[determinism]
        return ModelContract(
            determinism=determinism,
            determinism_ops=sorted(to_blame),
            determinism_unmeasured=sorted(unmeasured),
            fast_math=self._fast_math(backend),
            emulated=sorted({types for _, judgement in judged for types in judgement.emulated}),
            capabilities=self._capabilities,
            beyond_floor=self._beyond_floor,
            within_floor=not self._beyond_floor,
        )

    def _determinism_classes(self, backend: Backend) -> tuple[dict[str, set[str]], set[str]]:
        """Returns the model's ops by their class, and the unmeasured ones, whose contracts stand in."""
        ops_by_class: dict[str, set[str]] = defaultdict(set)
        unmeasured = set()
        for need in self._judge.structure.needs:
            op = self._judge.op(need)
            in_any_type = self._observed_of(backend, need)
            in_its_type = [seen for seen in in_any_type if seen.dtype == need.dtype]
            if observed := weakest(in_its_type or in_any_type):
                ops_by_class[observed.observed_class].add(need.op)
            else:
                unmeasured.add(need.op)
                if op and op.determinism:
                    ops_by_class[op.determinism].add(need.op)
        return ops_by_class, unmeasured

    def _fast_math(self, backend: Backend) -> dict[str, list[str]]:
        """Returns each flag that was observed, with the model's ops in which it was."""
        ops_by_flag: dict[str, set[str]] = {}
        for backend_id, flag, op_name in self._relaxed:
            if backend_id == backend.pk:
                ops = ops_by_flag.setdefault(flag, set())
                if op_name:
                    ops.add(op_name)
        return {flag: sorted(ops) for flag, ops in sorted(ops_by_flag.items())}

    def _observed_of(self, backend: Backend, need: Need) -> list[Repeatability]:
        """Returns what was observed of the op's determinism.

        It leaves out what was seen with an attribute that the need lacks, if anything else was seen.
        """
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
        """Returns the capabilities and extensions that the need's op and types require."""
        op = self._judge.op(need)
        if op is None:
            return []
        vocabulary = self._judge.claims.vocabularies[need.domain]
        requirements = list(needs_of(op, vocabulary))
        for dtype in {need.dtype, *need.types.values()}:
            requirements += type_needs(dtype or "", vocabulary)
        return [" or ".join(requirement.any_of) for requirement in requirements if not requirement.version]
