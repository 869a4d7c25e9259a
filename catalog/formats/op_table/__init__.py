"""A hand-kept table of ops, with marks of support, versions, types or notes.

`layout` finds the file's tables, and `selection` those of the domain's ops. `op_column`, `columns` and
`backends` find what their columns are for. `rows` and `verdicts` read each row, and `claims` joins the rows
of one op. `problems` decides whether what is in doubt is left out or refuses the file.
"""

from collections import defaultdict
from collections.abc import Sequence

from catalog.formats.imported import UNNAMED, Catalog, Imported, ImportOptions
from catalog.formats.op_table.claims import RowClaim, settled
from catalog.formats.op_table.layout import contents_of, has_table
from catalog.formats.op_table.problems import Problems
from catalog.formats.op_table.reading import plans_for, read_plans
from runners.common.json_bytes import BadDocument, text_of
from runners.documents import DEFAULT_DOMAIN, FORMAT, Declaration, DeclaredOp, Opset, Target


def recognises(start: str) -> bool:
    return not start.startswith(("{", "<?xml", "<test")) and has_table(start)


def read(data: bytes, options: ImportOptions, catalog: Catalog) -> Imported:
    contents = contents_of(text_of(data))
    problems = Problems()
    for part in contents.unreadable:
        problems.doubt(part.line, part.reason, [])
    plans = plans_for(contents, options, catalog, problems)
    gathered = read_plans(plans, contents, catalog, problems)
    claims = settled(gathered.claims_by_form(), gathered.in_doubt, problems)

    omissions = list(gathered.warnings())
    if refusal := problems.refusal({claim.line for claim in claims}, is_complete=options.complete):
        if not options.backend and any(UNNAMED in plan.backends for plan in plans):
            also = "backend: required, because the file does not name its own."
            raise BadDocument(refusal.place, f"{refusal.problem}\n{also}")
        raise refusal
    if not claims:
        no_table = "no table was found with a column of ops (Op, Operator, Name) and a row under it."
        raise BadDocument("body", " ".join(omissions) or no_table)

    newest = max((opset for plan in plans for opset in plan.columns.opsets.values()), default=None)
    by_backend = defaultdict(list)
    for claim in claims:
        by_backend[claim.backend].append(claim)
    declarations = {slug: _declaration(own, options, newest) for slug, own in by_backend.items()}
    return Imported(declarations=declarations, warnings=[*problems.all_warnings(), *omissions])


def _declaration(
    claims: Sequence[RowClaim], options: ImportOptions, newest_column: int | None
) -> Declaration:
    """Returns one backend's declaration. A table with a column for each opset cannot speak of a later one."""
    by_domain: dict[str, list[str | DeclaredOp]] = defaultdict(list)
    for claim in claims:
        by_domain[claim.domain].append(claim.entry)
    main = options.domain or DEFAULT_DOMAIN
    main = main if main in by_domain else next(iter(by_domain))
    opsets = [
        Opset(domain=domain, role="atomic" if domain == main else "extension", ops=ops)
        for domain, ops in by_domain.items()
    ]
    newest = newest_column if options.opset is None else options.opset
    return Declaration(
        format=FORMAT, target=Target({} if newest is None else {main: str(newest)}), opsets=opsets
    )
