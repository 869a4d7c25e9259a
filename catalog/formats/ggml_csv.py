"""The CSV of ggml's test-backend-ops: a declaration in `support` mode, and a run in `test` mode."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from catalog.formats.checking import CONTROL, slug_from
from catalog.formats.imported import Catalog, Imported, ImportOptions, Measured
from catalog.formats.naming import case_name
from catalog.formats.tables import Row, csv_rows
from runners.documents import FORMAT, Declaration, DeclaredOp, Opset, Outcome, Result
from runners.dtypes import canonical_dtype
from runners.json_bytes import BadDocument, text_of

DOMAIN = "ggml"

_COLUMNS = {"backend_name", "op_name", "op_params", "test_mode", "error_message"}
_MODES = ("support", "test", "grad", "perf")
_TYPE = re.compile(r"(?:^|,)\s*(?:type|type_a|type_src|type_kv)=(\w+)", re.IGNORECASE)

_Fields = Mapping[str, str]


def recognises(start: str) -> bool:
    return all(name in _column_name(start) for name in ("op_params", "test_mode")) and not start.startswith(
        ("{", "<")
    )


def read(data: bytes, options: ImportOptions, catalog: Catalog) -> Imported:
    domain = options.domain or DOMAIN
    answers: dict[str, dict[tuple[str, str], set[bool]]] = defaultdict(lambda: defaultdict(set))
    runs: dict[str, Measured] = {}
    devices: dict[str, str | None] = {}
    others: Counter[str] = Counter()
    for row, fields in _records(text_of(data), others):
        slug = slug_from("ggml", fields.get("backend_reg_name") or fields["backend_name"])
        devices.setdefault(slug, fields.get("device_description") or None)
        op, mode = fields["op_name"].upper(), fields["test_mode"].lower()
        dtype = canonical_dtype(typed[1]) if (typed := _TYPE.search(fields["op_params"])) else ""
        if not op or CONTROL.search(op):
            raise row.fault("op_name is empty, or holds a control character.")
        if mode == "support":
            answers[slug][op, dtype].add(_is_supported(row, fields))
        elif mode == "test":
            run = runs.setdefault(slug, Measured("test-backend-ops", domain, device=devices[slug]))
            case, message = case_name(f"{op}({fields['op_params']})"), fields["error_message"]
            run.results.append(
                Result(case=case, op=op, dtype=dtype or None, outcome=_outcome(fields), message=message)
            )
        else:
            others[f"row(s) of mode {mode}"] += 1
    if not (answers or runs):
        raise BadDocument(
            "body", "it has no row of mode support or test. In perf mode, the CSV holds no timings."
        )
    declarations = {slug: _declaration(found, domain, devices[slug]) for slug, found in answers.items()}
    warnings = [f"Not read: {count:,} {what}." for what, count in others.items()]
    return Imported(declarations=declarations, runs=runs, warnings=warnings)


def _column_name(heading: str) -> str:
    return re.sub("[ -]", "_", heading.lower())


def _is_header(cells: Sequence[str]) -> bool:
    return set(map(_column_name, cells)) >= _COLUMNS


def _records(text: str, others: Counter[str]) -> Iterator[tuple[Row, _Fields]]:
    header: list[str] = []
    beginnings = set()
    for row in csv_rows(text, _is_header):
        if row.is_header:
            header = _column_name("\0".join(row.cells)).rstrip("\0").split("\0")
            continue
        # What a failing test prints stands in front of its row, or on lines of its own.
        place = header.index("test_mode")
        shift = next(
            (n for n in range(len(row.cells) - place) if row.cells[place + n].lower() in _MODES), None
        )
        if shift is None and row.cells[0] not in beginnings and len(row.cells) < len(header):
            others["line(s) of other text"] += 1
            continue
        if shift is None:
            raise row.fault(f"it has no test_mode, or none of {', '.join(_MODES)}. Is the row cut short?")
        if len(row.cells) - shift < len(header):
            raise row.fault(f"{len(row.cells) - shift} cells, where the header has {len(header)}.")
        first, *rest = row.cells[shift:]
        beginnings.add(first := first.removesuffix('"').rpartition('"')[2])
        yield row, dict(zip(header, [first, *rest], strict=False))
    if not header:
        raise BadDocument("line 1", f"no header with the columns {', '.join(sorted(_COLUMNS))} was found.")


def _is_supported(row: Row, fields: _Fields) -> bool:
    """llama.cpp's own table goes by this column, with which `supported` can disagree."""
    answer = fields["error_message"].lower()
    if answer not in ("yes", "no"):
        raise row.fault(f"in support mode error_message is yes or no, and here it is {answer[:50]!r}.")
    return answer == "yes"


def _outcome(fields: _Fields) -> Outcome:
    message = fields["error_message"].lower()
    if message.startswith("not supported") or (not message and fields.get("supported") == "0"):
        return "unsupported"
    return "fail" if message or fields.get("passed") == "0" else "pass"


def _declaration(
    answers: Mapping[tuple[str, str], set[bool]], domain: str, device: str | None
) -> Declaration:
    ops: list[str | DeclaredOp] = [
        DeclaredOp(
            op, dtypes=[dtype] if dtype else None, supported="partial" if len(said) > 1 else True in said
        )
        for (op, dtype), said in sorted(answers.items())
    ]
    return Declaration(format=FORMAT, device=device, opsets=[Opset(domain=domain, probed=True, ops=ops)])
