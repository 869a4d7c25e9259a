"""ONNX Runtime's OperatorKernels.md: a declaration for each execution provider."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace
from onnx import defs

from catalog.formats.checking import slug_from
from catalog.formats.imported import Catalog, Imported, ImportOptions
from catalog.formats.markdown_tables import markdown_rows
from catalog.formats.tables import TableRow
from runners.common.dtypes import canonical_dtype
from runners.common.json_bytes import BadDocument, text_of
from runners.common.onnx_types import leading_parameters
from runners.documents import DEFAULT_DOMAIN, FORMAT, Declaration, DeclaredOp, Opset, Target

_PROVIDER = re.compile(r"#+ operators implemented by (\w+?)ExecutionProvider", re.IGNORECASE)
_DOMAIN = re.compile(r"operator domain:\W*([\w.]+)", re.IGNORECASE)
_VERSIONS = re.compile(r"(\d{1,9})(\+?)|\[(\d{1,9}),\s*(\d{1,9})\]")


def recognises(start: str) -> bool:
    return "operators implemented by" in start.lower()


def read(data: bytes, options: ImportOptions, catalog: Catalog) -> Imported:
    kernels: dict[str, dict[str, list[DeclaredOp]]] = defaultdict(lambda: defaultdict(list))
    slug = domain = op = parameters = ""
    for row in markdown_rows(text_of(data)):
        if provider := _PROVIDER.match(row.cell(0)):
            slug = slug_from("onnxruntime", provider[1])
            domain = op = ""
        elif named := _DOMAIN.match(row.cell(0)):
            domain = named[1]
            op = ""
        elif len(row.cells) > 1 and not row.is_header:
            if row.cell(0):  # else it is a further kernel of the op above
                op, parameters = row.cell(0), row.cell(1)
            if not (slug and domain and op):
                raise row.fault("no provider, domain or op is named above this row.")
            kernels[slug][domain].append(_kernel(row, domain, op, parameters))
    if not kernels:
        raise BadDocument("body", 'it has no table under "Operators implemented by …ExecutionProvider".')
    return Imported(
        declarations={slug: _declaration(by_domain, options.opset) for slug, by_domain in kernels.items()}
    )


def _kernel(row: TableRow, domain: str, op: str, parameters: str) -> DeclaredOp:
    versions = _VERSIONS.fullmatch(row.cell(2))
    if not versions:
        raise row.fault(f"{row.cell(2)[:50]!r} is not a version: N, [N, M] or N+.")
    first = int(versions[1] or versions[3])
    last = None if versions[2] else int(versions[4] or first)
    types = {
        variable.strip(): [_type_name(name) for name in re.split(r"(?<=\)),\s*", listed.strip())]
        for variable, _, listed in (line.partition("=") for line in row.cell(3).splitlines())
        if listed
    }
    dtypes = types.pop(_leading_variable(domain, op, first, parameters), None)
    return DeclaredOp(op, (first, last), dtypes, types)


def _type_name(text: str) -> str:
    return re.sub(r"tensor\(\w+\)", lambda tensor: canonical_dtype(tensor[0]), text.lower())


def _leading_variable(domain: str, op: str, version: int, parameters: str) -> str:
    """Returns the type variable that a case's `dtype` goes by.

    Without a schema, it is that of the first parameter.
    """
    with suppress(defs.SchemaError):
        schema = defs.get_schema(op, version, "" if domain == DEFAULT_DOMAIN else domain)
        return str(leading_parameters(schema)[0].type_str)
    return parameters.partition("\n")[0].rpartition(":")[2].strip()


def _declaration(by_domain: dict[str, list[DeclaredOp]], opset: int | None) -> Declaration:
    """Returns one provider's declaration.

    The file cannot speak of an opset after the newest that it names.
    """
    named = [number or 0 for entry in by_domain.get(DEFAULT_DOMAIN, ()) for number in entry.versions or ()]
    newest = opset or max(named, default=None)
    opsets = [
        Opset(domain=domain, version=newest, ops=_superseded(entries))
        if domain == DEFAULT_DOMAIN
        else Opset(domain=domain, role="extension", ops=_superseded(entries))
        for domain, entries in by_domain.items()
    ]
    return Declaration(
        format=FORMAT, target=Target({DEFAULT_DOMAIN: str(newest)} if newest else {}), opsets=opsets
    )


def _superseded(entries: Sequence[DeclaredOp]) -> list[str | DeclaredOp]:
    """Ends each open range where a newer kernel of the op begins."""
    starts = defaultdict(set)
    for entry in entries:
        starts[entry.name].add((entry.versions or (0, 0))[0] or 0)

    def closed(entry: DeclaredOp) -> DeclaredOp:
        first, last = entry.versions or (0, 0)
        before_next = min((start - 1 for start in starts[entry.name] if start > (first or 0)), default=None)
        return replace(entry, versions=(first, before_next if last is None else last))

    return list(map(closed, entries))
