"""Merges what a set of ops and types needs, and holds that against a target or backends' targets."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta, Struct

from catalog.models import Backend, Domain, Op, OpVersion
from catalog.models.ops import ops_by_name
from catalog.queries.claims import Claims, needs_by_type
from catalog.queries.op_needs import OpNeeds
from catalog.rules.availability import MergedNeeds
from catalog.rules.capabilities import TargetOffer, Vocabulary
from runners.common.dtypes import COMMON_DTYPES, canonical_dtype
from runners.common.json_bytes import BadDocument
from runners.documents import DEFAULT_DOMAIN, Name, Version

_MOST_PAIRS = 100_000
_Names = Annotated[list[Name], Meta(max_length=10_000)]


class AskedTarget(Struct, frozen=True, forbid_unknown_fields=True):
    version: Version | None = None
    capabilities: _Names = []
    extensions: _Names = []


class AvailabilityQuestion(Struct, frozen=True, forbid_unknown_fields=True):
    """Give either a target, or a backend that has a declaration."""

    domain: Name = DEFAULT_DOMAIN
    ops: _Names = []
    dtypes: _Names = []
    target: AskedTarget | None = None
    backend: Name | None = None


@dataclass(frozen=True)
class TargetVerdict:
    """Whether one target meets the needs. It has no backend if the question described it."""

    backend: Backend | None
    offer: TargetOffer
    needs: MergedNeeds

    @property
    def unmet(self) -> list[str]:
        return self.needs.unmet(self.offer)


@dataclass(frozen=True)
class Answer:
    """The merged needs of some ops, with a verdict for each target."""

    ops: Sequence[Op]
    needs: MergedNeeds
    verdicts: Sequence[TargetVerdict]
    warnings: list[str]


def merged_needs(question: AvailabilityQuestion) -> Answer:
    """Merges what the ops and types need, and holds that against the target and the backend.

    With neither, it gives a verdict for each backend that speaks of the domain.
    """
    domain, target = question.domain, question.target
    backends = _declaring(question.backend) if question.backend or not target else []
    claims = Claims(backends)
    if domain not in claims.vocabularies:
        raise BadDocument(
            "domain", f"no domain is named {domain!r}. Use one of: {', '.join(claims.vocabularies)}."
        )
    vocabulary = claims.vocabularies[domain]
    ops, dtypes = _ops_and_types(question)

    op_needs = OpNeeds(ops, dtypes, vocabulary)
    with_bounds = op_needs.merged(with_bounds=True)
    # Ops' versions are whole numbers. In a domain of one's own, a target's 1.6 is on another scale.
    is_onnx = any(op.domain.source == Domain.Source.ONNX for op in ops)
    on_other_scale = with_bounds if is_onnx else op_needs.merged(with_bounds=False)
    verdicts = [
        TargetVerdict(backend, offer, with_bounds if (offer.version or "").isdecimal() else on_other_scale)
        for backend, offer in _offers(question, backends, claims)
    ]
    needs = verdicts[0].needs if verdicts else with_bounds

    warnings = [warning for op in ops for warning in op_needs.warnings_about(op)]
    with_needs = [
        *vocabulary.type_capabilities,
        *(dtype for op in ops for dtype in needs_by_type(op, vocabulary)),
    ]
    warnings += _unknown_types(dtypes, domain, with_needs)
    if target:
        warnings += _misspellings(target, needs, vocabulary)
    if question.backend:
        silent = [backend for backend in backends if not claims.speaks_of(backend, domain)]
        warnings += [f"{backend} declares nothing in {domain}." for backend in silent]
    return Answer(ops, needs, verdicts, warnings)


def _ops_and_types(question: AvailabilityQuestion) -> tuple[list[Op], list[str]]:
    """Returns the question's ops and types, each once. Refuses too few or too many."""
    if not (question.ops or question.dtypes):
        raise BadDocument("ops", "name at least one op or type.")
    ops = _ops_named(question.ops, question.domain)
    dtypes = list(dict.fromkeys(map(_catalog_spelling, question.dtypes)))
    if len(ops) * len(dtypes) > _MOST_PAIRS:
        raise BadDocument("dtypes", f"the limit is {_MOST_PAIRS:,} pairs of an op and a type.")
    return ops, dtypes


def _offers(
    question: AvailabilityQuestion, backends: Sequence[Backend], claims: Claims
) -> list[tuple[Backend | None, TargetOffer]]:
    """Returns what each target offers: first the one in the question, and then the backends'."""
    domain, target = question.domain, question.target
    offers: list[tuple[Backend | None, TargetOffer]] = []
    if target:
        version = None if target.version is None else str(target.version)
        offer = claims.vocabularies[domain].offer(version, target.capabilities, target.extensions)
        offers.append((None, offer))
    judged = [backend for backend in backends if question.backend or claims.speaks_of(backend, domain)]
    return offers + [(backend, claims.offer(backend, domain)) for backend in judged]


def _catalog_spelling(dtype: str) -> str:
    """Returns the type as the catalog spells it: ONNX's `seq(tensor(float))` is `seq(float32)`."""
    return canonical_dtype(re.sub(r"tensor\(\w+\)", lambda tensor: canonical_dtype(tensor[0]), dtype))


def _ops_named(names: Sequence[str], domain: str) -> list[Op]:
    listed = Op.objects.listed().filter(domain__name=domain).select_related("domain")
    by_name = {name: op for (_, name), op in ops_by_name(listed).items()}
    return list(dict.fromkeys(_op_named(name, by_name, f"ops[{index}]") for index, name in enumerate(names)))


def _declaring(slug: str | None) -> list[Backend]:
    """Returns the backends that have a declaration, or only the one with this slug."""
    declaring = list(Backend.objects.with_versions().exclude(declaration=None))
    chosen = [backend for backend in declaring if slug in (None, backend.slug)]
    if slug and not chosen:
        others = ", ".join(map(str, declaring)) or "none"
        raise BadDocument(
            "backend", f"{slug!r} has no declaration, and so no target. These have one: {others}."
        )
    return chosen


def _unknown_types(asked: Iterable[str], domain: str, with_needs: Iterable[str]) -> list[str]:
    """Returns a warning for each type that nothing names.

    It has no needs, which must not pass for an answer.
    """
    allowed = OpVersion.objects.filter(op__domain__name=domain).values_list("dtypes", flat=True)
    known = {*COMMON_DTYPES, *with_needs, *(canonical_dtype(dtype) for dtypes in allowed for dtype in dtypes)}
    return [
        f"{domain} has no type named {dtype}, so nothing says what that type needs."
        for dtype in asked
        if dtype not in known
    ]


def _misspellings(target: AskedTarget, needs: MergedNeeds, vocabulary: Vocabulary) -> list[str]:
    """Returns a warning for each name of the target that differs from a known one only in letter case."""
    known = {
        *vocabulary.implies,
        *vocabulary.aliases,
        *(name for need in needs.askers for name in need.any_of),
    }
    spelling = {name.lower(): name for name in known}
    return [
        f"Nothing is named {name}. Did you mean {spelling[name.lower()]}?"
        for name in (*target.capabilities, *target.extensions)
        if name not in known and name.lower() in spelling
    ]


def _op_named(name: str, by_name: Mapping[str, Op], place: str) -> Op:
    if name in by_name:
        return by_name[name]
    alike = {op for spelling, op in by_name.items() if spelling.lower() == name.lower()}
    if len(alike) == 1:
        return alike.pop()
    close = difflib.get_close_matches(name, by_name, n=3)
    hint = f" Did you mean {' or '.join(close)}?" if close else ""
    raise BadDocument(place, f"no op is named {name!r}.{hint}")
