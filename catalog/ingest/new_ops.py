"""From the names in a report or a declaration to ops, adding those that the catalog lacks."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from catalog.formats.checking import some
from catalog.models import Domain, Op
from catalog.models.ops import ops_by_name
from runners.documents import DEFAULT_DOMAIN, Report

OpName = tuple[str, str]  # domain, op

_NAMES_IN_A_WARNING = 200


def named_ops(report: Report, results: Iterable[tuple[str | None, str | None]]) -> set[OpName]:
    """Returns the ops that a report names in any section.

    `results` are the domains and ops of its results, which a caller has from its own pass over them.
    """
    others = (report.determinism, report.fast_math, report.timings)
    named = {*results, *((entry.domain, entry.op) for entries in others for entry in entries)}
    return {(domain or report.domain or DEFAULT_DOMAIN, op) for domain, op in named if op}


def ensure_ops(names: Collection[OpName]) -> dict[OpName, Op]:
    """Returns the op of each name, adding those that the catalog lacks."""
    if not names:
        return {}
    domain_names = sorted({domain for domain, _ in names})

    def stored() -> dict[OpName, Op]:
        ops = Op.objects.filter(domain__name__in=domain_names).select_related("domain")
        return ops_by_name(ops.only("name", "aliases", "retired", "domain__name"))

    ops = stored()
    if missing := sorted(set(names) - ops.keys()):
        # Another backend's upload may be adding the same ones. Sorted, the two cannot deadlock.
        domains = {name: Domain.objects.get_or_create(name=name)[0] for name in domain_names}
        added = (Op(domain=domains[domain], name=name, added_by_upload=True) for domain, name in missing)
        Op.objects.bulk_create(added, batch_size=2000, ignore_conflicts=True)
        ops = stored()
    return {name: ops[name] for name in names}


def warnings_about_ops(names: Collection[OpName], fate: str) -> Iterator[str]:
    """Yields warnings about unknown and retired ops. `fate` says what becomes of an unknown one.

    Call it before the ops are added. In a curated domain it warns until an editor adopts the op.
    """
    named: dict[str, set[str]] = defaultdict(set)
    for domain, op in names:
        named[domain].add(op)
    known: dict[str, set[str]] = defaultdict(set)
    retired: dict[str, set[str]] = defaultdict(set)
    in_domains = Op.objects.filter(domain__name__in=named)
    for table, ops in ((known, in_domains.current()), (retired, in_domains.filter(retired=True))):
        for domain, name, aliases in ops.values_list("domain__name", "name", "aliases"):
            table[domain].update((name, *aliases))
    for domain, asked in sorted(named.items()):
        if not (known[domain] or retired[domain]):
            yield f"The domain {domain} is not in the catalog ({fate})."
        spelling = {name.lower(): name for name in known[domain]}
        unknown = [
            f"{op} (did you mean {spelling[op.lower()]}?)" if op.lower() in spelling else op
            for op in sorted(asked - known[domain] - retired[domain])
        ]
        if unknown:
            yield f"Not in the catalog of {domain} ({fate}): {some(unknown, _NAMES_IN_A_WARNING)}."
        if gone := sorted((asked & retired[domain]) - known[domain]):
            yield f"Retired from {domain}, and so not counted: {some(gone, _NAMES_IN_A_WARNING)}."
