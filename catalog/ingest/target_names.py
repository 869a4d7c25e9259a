"""Warns of a target's capabilities and extensions that look like slips for those of its domains."""

from collections.abc import Iterator

from catalog.formats.capability_uses import misspelt_in_target
from catalog.formats.checking import some
from catalog.formats.domain import DomainDocument, DomainOp
from catalog.models import Domain, Op
from runners.documents import Declaration


def warnings_about_target(declaration: Declaration) -> Iterator[str]:
    target = declaration.target
    if not (target.capabilities or target.lacks or target.extensions):
        return
    domains = Domain.objects.filter(name__in=declaration.domains())
    if misspelt := misspelt_in_target(target, [_needs_of(domain) for domain in domains]):
        yield f"Names of the target that match nothing in its domains: {did_you_mean(misspelt)}."


def did_you_mean(misspelt: dict[str, str]) -> str:
    return some([f"{name} (did you mean {meant}?)" for name, meant in misspelt.items()])


def _needs_of(domain: Domain) -> DomainDocument:
    """Returns the parts of the domain's document that name capabilities and extensions."""
    ops = Op.objects.current().filter(domain=domain).defer("description")
    return DomainDocument(
        capabilities=[capability.as_entry() for capability in domain.capabilities.all()],
        type_capabilities=domain.type_capabilities,
        version_extensions=domain.version_extensions,
        ops=[DomainOp(op.name, contract=op.contract, availability=op.stated_availability) for op in ops],
    )
