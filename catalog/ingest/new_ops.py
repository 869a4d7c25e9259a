"""Ops and domains that a report names and the catalog lacks."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from catalog.models import Domain, Op, Run
from runners.documents import Report

OpName = tuple[str, str]  # domain, op


def named_ops(report: Report) -> set[OpName]:
    return {(report.domain_of(entry), entry.op) for entry in report.entries() if entry.op}


def ensure_ops(names: Collection[OpName]) -> dict[OpName, Op]:
    domain_names = sorted({domain for domain, _ in names})

    def stored() -> dict[OpName, Op]:
        ops = Op.objects.filter(domain__name__in=domain_names).select_related("domain")
        return {(op.domain.name, op.name): op for op in ops}

    ops = stored()
    if missing := sorted(set(names) - ops.keys()):
        # Another backend's upload may be adding the same ones. Sorted, the two cannot deadlock.
        domains = {name: Domain.objects.get_or_create(name=name)[0] for name in domain_names}
        added = (Op(domain=domains[domain], name=name, added_by_upload=True) for domain, name in missing)
        Op.objects.bulk_create(added, ignore_conflicts=True)
        ops = stored()
    return {name: ops[name] for name in names}


def warnings_about_ops(run: Run, report: Report) -> Iterator[str]:
    """Call it before the ops are added. In a curated domain it warns until an editor adopts the op."""
    if not run.on_default_branch:
        fate = "not added, because this run is not on the default branch"
    else:
        fate = "added and marked as such" + ("" if run.complete else " once the run is complete")
    named: dict[str, set[str]] = defaultdict(set)
    for domain, op in named_ops(report):
        named[domain].add(op)
    known: dict[str, set[str]] = defaultdict(set)
    for each in Op.objects.listed().filter(domain__name__in=named).select_related("domain"):
        if each.counted:
            known[each.domain.name].add(each.name)
    for domain, ops in sorted(named.items()):
        if not known[domain]:
            yield f"The domain {domain} is not in the catalog ({fate})."
        spelling = {name.lower(): name for name in known[domain]}
        strangers = [
            f"{op} (did you mean {spelling[op.lower()]}?)" if op.lower() in spelling else op
            for op in sorted(ops - known[domain])
        ]
        if strangers:
            yield f"Not in the catalog of {domain} ({fate}): {', '.join(strangers)}."
