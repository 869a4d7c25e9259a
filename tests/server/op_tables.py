"""Reads op tables against a small catalog, without a database."""

from catalog.formats.assembly import assemble
from catalog.formats.imported import DomainNames, ImportOptions

OPS = ("Add", "Det", "Sin", "Cos", "Tan", "Conv", "Not", "Relu", "Mean", "Min", "ReduceMin", "ReduceMax")
ONNX = DomainNames({op: op for op in OPS}, curated=True)


def md(header, *rows):
    return "\n".join(f"|{line}|" for line in (header, "-|-", *rows)) + "\n"


def catalog(domain):
    return ONNX if domain == "ai.onnx" else DomainNames()


def read(text, **options):
    options = ImportOptions(**{"backend": "acme", **options})
    return assemble([("", text.encode())], "op-table", options, catalog, None)


def claims(text, slug="acme", **options):
    words = {True: "yes", False: "no", "partial": "partial"}
    return "; ".join(
        " ".join(map(str, filter(None, (op.name, op.versions, *(op.dtypes or ()), words[op.supported]))))
        for opset in read(text, **options).declarations[slug].declaration.opsets
        for op in opset.entries()
    )
