"""Khronos's spirv.core.grammar.json, as a domain.

On an instruction `capabilities` means "any of", and on a capability "implies all of". Older grammars
leave `version` out for 1.0, and repeat an entry for each alias.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from catalog.formats.checking import typed_and_printable
from catalog.formats.domain import DomainCapability, DomainDocument, DomainOp, as_json, read_domain
from catalog.formats.imported import Catalog, Imported, ImportOptions
from catalog.rules.availability import Availability, TypeCapabilities
from catalog.rules.versions import version_key
from runners.common.json_bytes import BadDocument, parse_json
from runners.documents import Name, VersionText

DOMAIN = "spirv"

_FIRST = "1.0"
_NEVER_IN_CORE = "None"
# The grammar says this of no type: it follows from the widths that the specification allows.
_TYPE_CAPABILITIES: TypeCapabilities = {
    "float16": ["Float16"],
    "float64": ["Float64"],
    "bfloat16": ["BFloat16TypeKHR"],
    "float8_e4m3fn": ["Float8EXT"],
    "float8_e5m2": ["Float8EXT"],
    **{f"{sign}int{bits}": [f"Int{bits}"] for bits in (8, 16, 64) for sign in ("", "u")},
}
_FLOAT_ATOMICS = {"OpAtomicFAddEXT": "Add", "OpAtomicFMinEXT": "MinMax", "OpAtomicFMaxEXT": "MinMax"}


class _GrammarEntry(Struct, frozen=True, kw_only=True):
    """What an instruction and an enumerant both state of their availability."""

    aliases: list[Name] = []
    capabilities: list[Name] = []
    extensions: list[Name] = []
    version: Annotated[str, Meta(pattern=r"^(None|\d{1,9}\.\d{1,9})$")] | None = None

    @property
    def core_version(self) -> str | None:
        if self.version is None:
            return None if self.extensions else _FIRST
        return None if self.version == _NEVER_IN_CORE else self.version


class _Instruction(_GrammarEntry, frozen=True, kw_only=True):
    name: Name = field(name="opname")
    opcode: int
    category: str = field(name="class", default="")
    last_version: VersionText | None = field(name="lastVersion", default=None)


class _Enumerant(_GrammarEntry, frozen=True, kw_only=True):
    name: Name = field(name="enumerant")
    value: int | str


class _OperandKind(Struct, frozen=True):
    kind: str
    enumerants: list[_Enumerant] = []


class _Grammar(Struct, frozen=True):
    instructions: Annotated[list[_Instruction], Meta(min_length=1)]
    operand_kinds: list[_OperandKind]


E = TypeVar("E", bound=_Instruction | _Enumerant)


def recognises(start: str) -> bool:
    return start.startswith("{") and '"magic_number"' in start


def read(data: bytes, options: ImportOptions, catalog: Catalog) -> Imported:
    document = parse_json(data)
    if "magic_number" not in document:
        raise BadDocument("magic_number", "missing, so this is not spirv.core.grammar.json.")
    grammar = typed_and_printable(document, _Grammar)
    capability_kinds = [kind for kind in grammar.operand_kinds if kind.kind == "Capability"]
    listed = [enumerant for kind in capability_kinds for enumerant in kind.enumerants]
    capabilities = _without_repeats(listed, lambda enumerant: enumerant.value)
    by_name = {name: entry for entry in capabilities for name in (entry.name, *entry.aliases)}
    instructions = _without_repeats(grammar.instructions, lambda instruction: instruction.opcode)
    domain = DomainDocument(
        capabilities=[
            DomainCapability(entry.name, entry.capabilities, entry.aliases) for entry in capabilities
        ],
        type_capabilities=_TYPE_CAPABILITIES,
        version_extensions=_absorbed_extensions(grammar, instructions),
        ops=[_op(instruction, by_name) for instruction in instructions],
    )
    counts = {"ops": len(instructions), "capabilities": len(capabilities)}
    return Imported(domains={options.domain or DOMAIN: read_domain(as_json(domain))}, counts=counts)


def _without_repeats(entries: Iterable[E], number: Callable[[E], Hashable]) -> list[E]:
    """Makes the entries with one number into one, under the most official of their names."""
    by_number: dict[Hashable, list[E]] = defaultdict(list)
    for entry in entries:
        by_number[number(entry)].append(entry)
    merged = []
    for same in by_number.values():
        main = min(same, key=lambda twin: (twin.core_version is None, _distance_from_core(twin.name)))
        names = _union([twin.name, *twin.aliases] for twin in same)
        fields: dict[str, Any] = {
            "aliases": [name for name in names if name != main.name],
            "capabilities": _union(twin.capabilities for twin in same),
            "extensions": _union(twin.extensions for twin in same),
            "version": main.core_version or _NEVER_IN_CORE,
        }
        merged.append(msgspec.structs.replace(main, **fields))
    return merged


def _distance_from_core(name: str) -> int:
    """Ranks a name by its suffix: none, then KHR, then EXT, then a vendor's."""
    if name.endswith("KHR"):
        return 1
    if name.endswith("EXT"):
        return 2
    is_vendors = name[-2:].isupper() and name[-2:].isalpha()
    return 3 if is_vendors else 0


def _union(lists: Iterable[Sequence[str]]) -> list[str]:
    return list(dict.fromkeys(name for names in lists for name in names))


def _op(instruction: _Instruction, capabilities: Mapping[str, _Enumerant]) -> DomainOp:
    core = instruction.core_version
    enabling = [capabilities[name] for name in instruction.capabilities if name in capabilities]
    # Most instructions name their extension only through their capability. One that is in the core
    # has that second road only if the capability entered the core along with it.
    by_capability = all(
        capability.extensions and core in (None, capability.core_version) for capability in enabling
    )
    inherited = _union(capability.extensions for capability in enabling) if by_capability else []
    extensions = [] if core == _FIRST else instruction.extensions or inherited
    if core is None and instruction.extensions:
        extensions = _union([extensions, inherited])
    availability = Availability(
        min_version=None if extensions else core,
        max_version=instruction.last_version,
        capabilities=[instruction.capabilities] if instruction.capabilities else [],
        extensions=[extensions] if extensions else [],
        core_since=core if extensions else None,
        reserved=core is None and not extensions,
        type_capabilities=_atomic_needs(instruction.name),
    )
    category = "" if instruction.category == "@exclude" else instruction.category.replace("_", " ")
    is_marker = category == "Debug" or instruction.name == "OpNop"
    return DomainOp(instruction.name, instruction.aliases, category, is_marker, availability=availability)


def _atomic_needs(name: str) -> TypeCapabilities:
    """Returns the capabilities that an atomic instruction needs for each type.

    The grammar does not say which width needs which capability. SPIRV-Tools' validator does.
    """
    if kind := _FLOAT_ATOMICS.get(name):
        return {f"float{bits}": [f"AtomicFloat{bits}{kind}EXT"] for bits in (16, 32, 64)}
    return {"int64": ["Int64Atomics"], "uint64": ["Int64Atomics"]} if name.startswith("OpAtomic") else {}


def _absorbed_extensions(grammar: _Grammar, instructions: Sequence[_Instruction]) -> dict[str, list[str]]:
    """Returns the extensions that each version brings: those whose additions are all in its core."""
    enumerants = (
        enumerant
        for kind in grammar.operand_kinds
        for enumerant in _without_repeats(kind.enumerants, lambda listed: listed.value)
    )
    versions: dict[str, list[str | None]] = defaultdict(list)
    for entry in (*instructions, *enumerants):
        for extension in entry.extensions:
            versions[extension].append(entry.core_version)
    absorbed: dict[str, list[str]] = defaultdict(list)
    for extension, core_versions in sorted(versions.items()):
        if None in core_versions:
            continue
        last = max(filter(None, core_versions), key=version_key)
        if last != _FIRST:
            absorbed[last].append(extension)
    return dict(sorted(absorbed.items()))
