"""What backends declare, ready to be asked about any op in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import msgspec

from catalog.formats.declaration import stored_declaration
from catalog.formats.domain import vocabulary_of
from catalog.models import Backend, Domain, Op, StoredDeclaration
from catalog.rules.availability import Availability, TargetNeed, op_needs, op_type_needs, type_needs
from catalog.rules.capabilities import TargetOffer, Vocabulary
from catalog.rules.declared import CatalogVersion, Declared, OpClaims
from runners.common.dtypes import canonical_dtype
from runners.documents import Declaration, DeclaredOp

_Entries = Mapping[tuple[str, str], Sequence[DeclaredOp]]  # by domain and op


@dataclass(frozen=True)
class _Indexed:
    """A declaration, with its entries looked up by domain and op."""

    declaration: Declaration
    domains: frozenset[str]
    atomic: _Entries
    every: _Entries
    entry_keys: Mapping[tuple[str, str], bytes]  # the same for ops whose entries claim the same
    dtypes: Mapping[str, set[str]]  # by domain


def vocabularies() -> dict[str, Vocabulary]:
    """Returns each domain's vocabulary of capabilities, by its name."""
    return {
        domain.name: vocabulary_of(
            [capability.as_entry() for capability in domain.capabilities.all()],
            domain.type_capabilities,
            domain.version_extensions,
        )
        for domain in Domain.objects.prefetch_related("capabilities")
    }


def needs_of(op: Op, vocabulary: Vocabulary) -> list[TargetNeed]:
    """Returns what the op needs of a target, in any type."""
    return op_needs(op.stated_availability or Availability(), op.capability_requirements or (), vocabulary)


def needs_by_type(op: Op, vocabulary: Vocabulary) -> dict[str, list[TargetNeed]]:
    """Returns what the op needs besides in certain types."""
    return op_type_needs(op.stated_availability or Availability(), vocabulary)


class Claims:
    """The declarations of some backends."""

    def __init__(self, backends: Iterable[Backend]) -> None:
        stored = StoredDeclaration.objects.filter(pk__in=[backend.declaration_id for backend in backends])
        self._indexed = {
            key: _index(bytes(document)) for key, document in stored.values_list("backend", "document")
        }
        self.vocabularies = vocabularies()
        self._offers: dict[tuple[int, str], TargetOffer] = {}
        self._needs: dict[int, list[TargetNeed]] = {}

    def declaration(self, backend: Backend) -> Declaration | None:
        return self._indexed[backend.pk].declaration if backend.pk in self._indexed else None

    def speaks_of(self, backend: Backend, domain: str) -> bool:
        """True if the backend's declaration covers the domain."""
        return backend.pk in self._indexed and domain in self._indexed[backend.pk].domains

    def dtypes_in(self, domain: str) -> set[str]:
        """Returns the types that any of the declarations names in the domain."""
        return set().union(*(indexed.dtypes.get(domain, ()) for indexed in self._indexed.values()))

    def backend_key(self, backend: Backend) -> Hashable:
        """Returns a key that is equal for backends whose declarations agree, apart from their entries.

        With `op_key` and `entry_keys`, it holds all that `of`, `unmet` and `declared` depend on.
        """
        declaration = self.declaration(backend)
        if not declaration:
            return None
        opsets = [(opset.domain, opset.all_available, opset.probed) for opset in declaration.opsets]
        return msgspec.json.encode([declaration.complete, declaration.target, opsets])

    def op_key(self, op: Op, forms: Sequence[CatalogVersion]) -> Hashable:
        """Returns a key that is equal for ops with the same needs and versions."""
        return msgspec.json.encode(
            [op.domain_id, op.added_by_upload, op.availability, op.capability_requirements, forms]
        )

    def entry_keys(self, backend: Backend, ops: Sequence[Op]) -> list[Hashable]:
        """Returns a key for each op, which is equal for ops of which the backend claims the same."""
        if backend.pk not in self._indexed:
            return [None] * len(ops)
        keys = self._indexed[backend.pk].entry_keys
        return [tuple([keys.get((op.domain.name, name)) for name in op.names]) for op in ops]

    def offer(self, backend: Backend, domain: str) -> TargetOffer:
        """Returns what the backend's target offers in the domain. The backend must have a declaration."""
        if (backend.pk, domain) not in self._offers:
            target = self._indexed[backend.pk].declaration.target
            version = str(target.versions[domain]) if domain in target.versions else None
            offer = self.vocabularies[domain].offer(
                version, target.capabilities, target.extensions, target.lacks
            )
            self._offers[backend.pk, domain] = offer
        return self._offers[backend.pk, domain]

    def unmet(self, backend: Backend, op: Op, dtype: str = "") -> tuple[str, ...]:
        """Returns, in words, the needs of the op and type that the backend's target does not meet.

        A target that does not give its version is not held to one.
        """
        domain = op.domain.name
        if not self.speaks_of(backend, domain):
            return ()
        vocabulary = self.vocabularies[domain]
        if op.pk not in self._needs:
            self._needs[op.pk] = needs_of(op, vocabulary)
        offer = self.offer(backend, domain)
        together = needs_by_type(op, vocabulary).get(canonical_dtype(dtype), []) if dtype else []
        needs = dict.fromkeys([*self._needs[op.pk], *type_needs(dtype, vocabulary), *together])
        return tuple(
            str(need) for need in needs if (offer.version or not need.version) and not need.is_met_by(offer)
        )

    def of(
        self, backend: Backend, op: Op, forms: Sequence[CatalogVersion], *, atomic_only: bool = False
    ) -> OpClaims:
        """Returns what the backend claims of the op. With `atomic_only`, only its atomic opset counts."""
        indexed = self._indexed.get(backend.pk)
        if not indexed:
            return OpClaims(forms=forms)
        declaration, domain = indexed.declaration, op.domain.name
        table = indexed.atomic if atomic_only else indexed.every
        entries = [entry for name in op.names for entry in table.get((domain, name), ())]
        opsets = [opset for opset in declaration.opsets if opset.role == "atomic" or not atomic_only]
        # Of an op that an upload added, nobody has said what it needs.
        if not op.added_by_upload and any(opset.all_available and opset.domain == domain for opset in opsets):
            entries.append(DeclaredOp(op.name))
        # Ops' versions are whole numbers. A target's 1.6 is on another scale.
        version = str(declaration.target.versions.get(domain, ""))
        probed = any(opset.probed and opset.domain == domain for opset in opsets)
        return OpClaims(
            entries, forms, declaration.complete, int(version) if version.isdecimal() else None, probed
        )

    def offers(
        self, backend: Backend, op: Op, forms: Sequence[CatalogVersion], *, atomic_only: bool = False
    ) -> bool:
        """True if the backend claims the op, at least in part, and its target meets the op's needs."""
        claimed = self.of(backend, op, forms, atomic_only=atomic_only).state().state in ("full", "partial")
        return claimed and not self.unmet(backend, op)

    def declared(
        self, backend: Backend, op: Op, forms: Sequence[CatalogVersion], dtype: str, opset: int | None
    ) -> Declared:
        """Returns the op's declared state for a type and an opset."""
        if unmet := self.unmet(backend, op, dtype):
            return Declared("none", unavailable=unmet)
        return self.of(backend, op, forms).state(dtype, opset)


@lru_cache(maxsize=64)
def _index(compressed: bytes) -> _Indexed:
    declaration = stored_declaration(compressed)
    atomic: dict[tuple[str, str], list[DeclaredOp]] = defaultdict(list)
    every: dict[tuple[str, str], list[DeclaredOp]] = defaultdict(list)
    entry_keys: dict[tuple[str, str], bytes] = defaultdict(bytes)
    dtypes: dict[str, set[str]] = defaultdict(set)
    for opset in declaration.opsets:
        for entry in map(_with_numpy_names, opset.entries()):
            place = opset.domain, entry.name
            every[place].append(entry)
            if opset.role == "atomic":
                atomic[place].append(entry)
            entry_keys[place] += msgspec.json.encode(
                (entry.versions, entry.dtypes, entry.types, entry.supported)
            )
            dtypes[opset.domain].update(entry.dtypes or ())
    domains = frozenset(declaration.domains())
    return _Indexed(declaration, domains, dict(atomic), dict(every), dict(entry_keys), dict(dtypes))


def _with_numpy_names(entry: DeclaredOp) -> DeclaredOp:
    return msgspec.structs.replace(
        entry,
        dtypes=entry.dtypes and list(map(canonical_dtype, entry.dtypes)),
        types={variable: list(map(canonical_dtype, dtypes)) for variable, dtypes in entry.types.items()},
    )
