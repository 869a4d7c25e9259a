"""The merged needs of a set of ops and types, against a target or backends' targets."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

from django.db.models import Min
from msgspec import Meta, Struct

from catalog.models import Backend, Domain, Op, OpVersion
from catalog.models.ops import ops_by_name
from catalog.queries.claims import Claims, needs_by_type, needs_of
from catalog.rules.availability import MergedNeeds, Need, merge, type_needs
from catalog.rules.capabilities import Offer, Vocabulary
from runners.documents import DEFAULT_DOMAIN, Name, Version
from runners.dtypes import COMMON_DTYPES, canonical_dtype
from runners.json_bytes import BadDocument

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
class Verdict:
    backend: Backend | None
    offer: Offer
    unmet: list[str]


@dataclass(frozen=True)
class Answer:
    ops: Sequence[Op]
    needs: MergedNeeds
    verdicts: Sequence[Verdict]
    warnings: list[str]


def merged_needs(question: AvailabilityQuestion) -> Answer:
    """With neither a target nor a backend, there is a verdict for each backend that speaks of the domain."""
    domain, target = question.domain, question.target
    backends = [] if target else _declaring(question.backend)
    claims = Claims(backends)
    if domain not in claims.vocabularies:
        raise BadDocument(
            "domain", f"no domain is named {domain!r}. Use one of: {', '.join(claims.vocabularies)}."
        )
    if not (question.ops or question.dtypes):
        raise BadDocument("ops", "name at least one op or type.")
    vocabulary = claims.vocabularies[domain]
    by_name = {
        name: op
        for (_, name), op in ops_by_name(
            Op.objects.listed().filter(domain__name=domain).select_related("domain")
        ).items()
    }
    ops = list(
        dict.fromkeys(_op_named(name, by_name, f"ops[{index}]") for index, name in enumerate(question.ops))
    )
    introduced = _introductions(ops)
    dtypes = dict.fromkeys(map(canonical_dtype, question.dtypes))
    by_op_and_type = {
        (op, dtype): each
        for op in ops
        for dtype, each in needs_by_type(op, vocabulary).items()
        if dtype in dtypes
    }
    needs = merge(
        {op.name: [*introduced.get(op.pk, ()), *needs_of(op, vocabulary)] for op in ops}
        | {dtype: type_needs(dtype, vocabulary) for dtype in dtypes}
        | {f"{op} on {dtype}": each for (op, dtype), each in by_op_and_type.items()}
    )
    warnings = [f"Nobody has said what {op} needs: an upload added it." for op in ops if op.added_by_upload]
    warnings += _unknown_types(
        dtypes, domain, [*vocabulary.type_capabilities, *(dtype for _, dtype in by_op_and_type)]
    )
    offers: list[tuple[Backend | None, Offer]]
    if target:
        version = None if target.version is None else str(target.version)
        offers = [(None, vocabulary.offer(version, target.capabilities, target.extensions))]
        warnings += _misspellings(target, needs, vocabulary)
    else:
        offers = [
            (each, claims.offer(each, domain))
            for each in backends
            if question.backend or claims.speaks_of(each, domain)
        ]
        warnings += [
            f"{each} declares nothing in {domain}."
            for each, _ in offers
            if each and not claims.speaks_of(each, domain)
        ]
    return Answer(ops, needs, [Verdict(each, offer, needs.unmet(offer)) for each, offer in offers], warnings)


def _declaring(slug: str | None) -> list[Backend]:
    declaring = list(Backend.objects.with_versions().exclude(declaration=None))
    chosen = [backend for backend in declaring if slug in (None, backend.slug)]
    if slug and not chosen:
        others = ", ".join(map(str, declaring)) or "none"
        raise BadDocument(
            "backend", f"{slug!r} has no declaration, and so no target. These have one: {others}."
        )
    return chosen


def _introductions(ops: Sequence[Op]) -> dict[int, list[Need]]:
    """An ONNX op needs at least the opset that introduced it."""
    versions = OpVersion.objects.filter(op__in=ops, op__domain__source=Domain.Source.ONNX).order_by()
    firsts = versions.values_list("op").annotate(first=Min("since"))
    return {op_id: [Need("min_version", version=str(first))] for op_id, first in firsts}


def _unknown_types(asked: Iterable[str], domain: str, with_needs: Iterable[str]) -> list[str]:
    """A type that nothing names has no needs, which must not pass for an answer."""
    allowed = OpVersion.objects.filter(op__domain__name=domain).values_list("dtypes", flat=True)
    known = {*COMMON_DTYPES, *with_needs, *(canonical_dtype(dtype) for each in allowed for dtype in each)}
    return [
        f"{domain} has no type named {dtype}, so its needs were not checked."
        for dtype in asked
        if dtype not in known
    ]


def _misspellings(target: AskedTarget, needs: MergedNeeds, vocabulary: Vocabulary) -> list[str]:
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
    if len(alike := {op for each, op in by_name.items() if each.lower() == name.lower()}) == 1:
        return alike.pop()
    close = difflib.get_close_matches(name, by_name, n=3)
    raise BadDocument(
        place, f"no op is named {name!r}." + (f" Did you mean {' or '.join(close)}?" if close else "")
    )
