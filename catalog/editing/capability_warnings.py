"""What a push would break by the names that it gives its capabilities."""

from collections.abc import Iterator

from catalog.common.lookalikes import lookalikes
from catalog.formats.capability_uses import defined_names, misspelt_in_target, used_names, uses
from catalog.formats.checking import some
from catalog.formats.domain import DomainDocument
from catalog.ingest.target_names import did_you_mean
from catalog.models import Domain
from catalog.queries.capability_uses import targets_in, uses_in_words


def capability_warnings(domain: Domain, before: DomainDocument, after: DomainDocument) -> Iterator[str]:
    """Yields a warning for each capability that is lost while in use, or that looks misspelt."""
    targets = targets_in(domain)
    defined = defined_names(after)
    if lost := (defined_names(before) - defined) & used_names(after, targets):
        users = "; ".join(uses_in_words(uses(after, targets, lost)))
        yield (
            f"No longer a capability: {some(sorted(lost))}. Still named by {users}. "
            "After a rename, keep the old name among the aliases."
        )
    if misspelt := lookalikes(sorted(used_names(after, {}) - defined), defined):
        yield f"Not among the capabilities: {did_you_mean(misspelt)}."
    for slug, target in targets.items():
        if misspelt := misspelt_in_target(target, [after]):
            yield f"Names of the target of {slug} that match nothing in {domain}: {did_you_mean(misspelt)}."
