"""The evidence about one model's ops, read once, and the verdict on each need."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import msgspec
from django.db.models import Max, Min, QuerySet
from django.urls import reverse
from msgspec.structs import replace

from catalog.models import Backend, CaseResult, Op, Tally
from catalog.models.ops import ops_by_name
from catalog.queries.claims import Claims
from catalog.queries.filters import Filters
from catalog.queries.op_versions import versions_of
from catalog.rules.declared import CatalogVersion
from catalog.rules.model_needs import Judgement, StoredCase, measured
from catalog.rules.versions import version_in_force
from runners.documents import DEFAULT_DOMAIN
from runners.model_check.documents import Blocker, ModelVerdict, Need, Structure
from runners.suites import MODEL_SUITE

_OLDEST_OPSET = 7  # runtimes load none before it


def _by_backend_and_op(cases: QuerySet[CaseResult]) -> dict[tuple[int, int], list[StoredCase]]:
    found: dict[tuple[int, int], list[StoredCase]] = defaultdict(list)
    names = [field.name for field in dataclasses.fields(StoredCase)]
    columns = ["state__suite" if name == "suite" else name for name in names]
    for backend, op, *facts in cases.values_list("state__backend", "op", *columns):
        found[backend, op].append(StoredCase(*facts))
    return found


class ModelJudge:
    """Judges a model's needs on some backends, by their cases and then by their declarations."""

    def __init__(self, structure: Structure, backends: Sequence[Backend]) -> None:
        self.structure, self.backends = structure, backends
        known = ops_by_name(
            Op.objects.listed().filter(domain__name__in=structure.opsets).select_related("domain")
        )
        names = ((need.domain, need.op) for need in structure.needs)
        self._ops = {name: known[name] for name in names if name in known}
        self.ops = Op.objects.filter(pk__in=[op.pk for op in self._ops.values()])
        self.claims = Claims(backends)
        self._forms = versions_of(self.ops)
        cases = CaseResult.objects.filter(state__backend__in=backends, op__in=self.ops)
        self._cases = _by_backend_and_op(cases)
        self._judgements: dict[tuple[int, bytes], list[Judgement]] = {}
        tallies = Tally.objects.filter(state__backend__in=backends)
        by_domain = tallies.values_list("state__backend", "op__domain__name")
        refused = by_domain.filter(reason="opset").annotate(Min("opset"))
        loaded = by_domain.filter(outcome="pass").annotate(Max("opset"))
        self._oldest_refused = {(backend_id, domain): opset for backend_id, domain, opset in refused}
        self._newest_loaded = {(backend_id, domain): opset for backend_id, domain, opset in loaded}

    def op(self, need: Need) -> Op | None:
        return self._ops.get((need.domain, need.op))

    def forms(self, need: Need) -> Sequence[CatalogVersion]:
        op = self.op(need)
        return self._forms[op.pk] if op else ()

    def versions(self, need: Need) -> list[int]:
        return [form.since for form in self.forms(need)]

    def cases(self, backend: Backend, need: Need) -> Sequence[StoredCase]:
        op = self.op(need)
        return self._cases[backend.pk, op.pk] if op else ()

    def cell_url(self, backend: Backend, need: Need) -> str | None:
        op = self.op(need)
        if op is None:
            return None
        filters = Filters(dtype=need.dtype or "", opset=need.opset)
        return reverse("cell", args=[backend.slug, need.domain, op.name]) + filters.case_query

    def need(self, backend: Backend, need: Need) -> list[Judgement]:
        """Returns a judgement for each verdict that some of the need's nodes get.

        Measurement outranks declaration.
        """
        return [
            self._by_declaration(backend, need, judgement) if judgement.verdict == "unknown" else judgement
            for judgement in self._measured(backend, need)
        ]

    def runs(self, backend: Backend, need: Need) -> bool:
        return all(judgement.verdict == "runs" for judgement in self._measured(backend, need))

    def _measured(self, backend: Backend, need: Need) -> list[Judgement]:
        key = (backend.pk, msgspec.json.encode(need))
        if key not in self._judgements:
            self._judgements[key] = measured(need, self.versions(need), self.cases(backend, need))
        return self._judgements[key]

    def _by_declaration(self, backend: Backend, need: Need, unsettled: Judgement) -> Judgement:
        """Settles by the backend's claims what its cases left unknown."""
        verdict, reason = self._declared(backend, need)
        if verdict == "blocked":
            others = (self._declared(backend, replace(need, dtype=dtype)) for dtype in need.other_dtypes)
            verdict, reason = next((other for other in others if other[0] != "blocked"), (verdict, reason))
        if unsettled.cases and verdict != "blocked":
            return unsettled  # they say more than a claim does
        return unsettled._replace(verdict=verdict, reason=reason, cases=())

    def _declared(self, backend: Backend, need: Need) -> tuple[ModelVerdict, str]:
        """Returns the verdict that the declaration alone gives, with its reason."""
        op, declaration = self.op(need), self.claims.declaration(backend)
        if op is None:
            if declaration and declaration.complete:
                return "blocked", "Its declaration is complete, and does not have this op."
            return "unknown", "Nothing is known of this op."
        if unmet := self.claims.unmet(backend, op, need.dtype or ""):
            return "blocked", f"Not measured, and its target lacks {'; and '.join(unmet)}."
        claims = self.claims.of(backend, op, self.forms(need))
        fitting = [
            entry
            for entry in claims.entries
            if all(need.types.get(variable) in (None, *listed) for variable, listed in entry.types.items())
        ]
        claims = dataclasses.replace(
            claims, entries=fitting, complete=claims.complete or bool(claims.entries)
        )
        state = claims.state(need.dtype, need.opset).state
        if state == "none":
            return "blocked", "Not measured, and not declared for this version and these types."
        if need.dtype is None or None in need.types.values():
            return "unknown", "A type of it could not be inferred."
        if state == "unknown":
            return "unknown", "It is neither measured nor declared in this form."
        return "declared", f"Declared{' in part' if state == 'partial' else ''}, and not measured."

    def _invalid(self, backend: Backend) -> Blocker:
        """Returns the blocker of a model that ONNX holds invalid.

        Runtimes take some nodes that ONNX does not, which only a model's own cases can show.
        """
        reason = f"ONNX holds the model invalid: {self.structure.fault}"
        needs = [need for need in self.structure.needs if need.op in self.structure.faulty_ops]
        judgements = [judgement for need in needs for judgement in self._measured(backend, need)]
        if judgements and all(
            any(case.suite == MODEL_SUITE and case.ran for case in judgement.cases)
            for judgement in judgements
        ):
            return Blocker(verdict="risky", reason=f"{reason} This backend has run such a node alone.")
        return Blocker(verdict="unknown", reason=reason)

    def whole_model(self, backend: Backend, opsets: Mapping[str, int]) -> Iterator[Blocker]:
        """Yields what stands in the way of the whole model: its validity, its opsets and its IR version."""
        structure, url = self.structure, backend.get_absolute_url()
        if structure.fault:
            yield self._invalid(backend)
        for domain, opset in opsets.items():
            newest = self._newest_opset(backend, domain)
            if newest is not None and opset > newest:
                reason = f"The model imports opset {opset} of {domain}, and it loads none after {newest}."
                yield Blocker(verdict="blocked", reason=reason, domain=domain, version=opset, url=url)
            elif opset > structure.newest_opsets.get(domain, opset):
                reason = f"Opset {opset} of {domain} is newer than this server's catalog."
                yield Blocker(verdict="unknown", reason=reason, domain=domain, version=opset)
        newest = self._newest_opset(backend, DEFAULT_DOMAIN)
        if newest is not None and opsets.get(DEFAULT_DOMAIN, 0) <= newest < structure.ir_opset:
            reason = f"The file's IR version, {structure.ir_version}, came after opset {newest}, its newest."
            yield Blocker(
                verdict="unknown", reason=reason, url=url, ways_out=["Save it with a lower `ir_version`."]
            )

    def _newest_opset(self, backend: Backend, domain: str) -> int | None:
        """Returns the newest opset that the backend loads, or None if no limit is known."""
        loaded = self._newest_loaded.get((backend.pk, domain)) or 0
        refused = self._oldest_refused.get((backend.pk, domain))
        if refused and refused > loaded:
            return int(refused) - 1
        declaration = self.claims.declaration(backend)
        target = str(declaration.target.versions.get(domain, "")) if declaration else ""
        return max(int(target), loaded) if target.isdecimal() else None

    def passes_under(self, backend: Backend, need: Need, opset: int) -> bool:
        since = version_in_force(self.versions(need), opset)
        form = next((form for form in self.forms(need) if form.since == since), None)
        if not form or form.deprecated or opset > (self._newest_opset(backend, need.domain) or opset):
            return False
        return self.runs(backend, replace(need, version=since, opset=opset))

    def other_opsets(self, domain: str) -> list[int]:
        first = _OLDEST_OPSET if domain == DEFAULT_DOMAIN else 1
        known = range(first, self.structure.newest_opsets.get(domain, 0) + 1)
        return [opset for opset in known if opset != self.structure.opsets.get(domain)]

    def opsets_for_the_model(self, backend: Backend) -> list[int]:
        """Returns the other opsets of the default domain under which every need would pass."""
        # Those that fail now come first, since they rule most opsets out.
        needs = sorted(self.structure.needs, key=lambda need: self.runs(backend, need))
        if not all(self.runs(backend, need) for need in needs if need.domain != DEFAULT_DOMAIN):
            return []
        return [
            opset
            for opset in self.other_opsets(DEFAULT_DOMAIN)
            if not any(self.whole_model(backend, self.structure.opsets | {DEFAULT_DOMAIN: opset}))
            and all(
                self.passes_under(backend, need, opset) for need in needs if need.domain == DEFAULT_DOMAIN
            )
        ]
