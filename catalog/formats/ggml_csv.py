"""The CSV of ggml's test-backend-ops: a declaration in `support` mode, and a run in `test` mode."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from catalog.formats.checking import CONTROL, slug_from
from catalog.formats.imported import Catalog, Imported, ImportOptions, Measured
from catalog.formats.naming import case_name
from catalog.formats.tables import TableRow, csv_rows
from runners.common.dtypes import canonical_dtype
from runners.common.json_bytes import BadDocument, text_of
from runners.documents import FORMAT, Declaration, DeclaredOp, Opset, Outcome, Result

DOMAIN = "ggml"

_COLUMNS = {"backend_name", "op_name", "op_params", "test_mode", "error_message"}
_MODES = ("support", "test", "grad", "perf")
_TYPE = re.compile(r"(?:^|,)\s*(?:type|type_a|type_src|type_kv)=(\w+)", re.IGNORECASE)
_CPU = "cpu"
_BEYOND_THE_BACKEND = re.compile(r"(?<=\D)\d+(?=$|\[)|: .*")  # as in CUDA0, RPC0[host] and WebGPU: WebGPU

_Fields = Mapping[str, str]


def recognises(start: str) -> bool:
    if start.startswith(("{", "<")):
        return False
    return all(name in _column_name(start) for name in ("op_params", "test_mode"))


def read(data: bytes, options: ImportOptions, catalog: Catalog) -> Imported:
    domain = options.domain or DOMAIN
    answers: dict[str, dict[tuple[str, str], set[bool]]] = defaultdict(lambda: defaultdict(set))
    tests: list[_Fields] = []
    devices: dict[str, str | None] = {}
    others: Counter[str] = Counter()
    for row, fields in _records(text_of(data), others):
        op, mode = fields["op_name"].upper(), fields["test_mode"].lower()
        if not op or CONTROL.search(op):
            raise row.fault("op_name is empty, or holds a control character.")
        if mode == "support":
            slug = _slug_of(fields["backend_name"], fields)
            devices.setdefault(slug, fields.get("device_description") or None)
            answers[slug][op, _dtype(fields)].add(_is_supported(row, fields))
        elif mode == "test":
            tests.append(fields)
        else:
            others[f"row(s) of mode {mode}"] += 1
    if not (answers or tests):
        raise BadDocument(
            "body", "it has no row of mode support or test. In perf mode, the CSV holds no timings."
        )
    declarations = {slug: _declaration(found, domain, devices[slug]) for slug, found in answers.items()}
    warnings = [f"Not read: {count:,} {what}." for what, count in others.items()]
    runs = _runs(_by_device(tests), domain, options.column, warnings)
    return Imported(declarations=declarations, runs=runs, warnings=warnings)


def _slug_of(device: str, fields: _Fields) -> str:
    """Returns the slug of a row's backend.

    Only `support` mode names it, but a device's name begins with it.
    """
    return slug_from("ggml", fields.get("backend_reg_name") or _BEYOND_THE_BACKEND.sub("", device))


def _dtype(fields: _Fields) -> str:
    typed = _TYPE.search(fields["op_params"])
    return canonical_dtype(typed[1]) if typed else ""


def _first_device(fields: _Fields) -> str:
    """Returns the first device that a row names.

    A refusal names a device for each refused tensor: the tested one, and then the CPU that checks it.
    """
    return _without_other_text(fields["backend_name"]).partition(",")[0].strip()


def _only_the_cpu_refuses(fields: _Fields) -> bool:
    return _first_device(fields).lower() == _CPU and _outcome(fields) == "unsupported"


def _by_device(tests: Sequence[_Fields]) -> dict[str, list[_Fields]]:
    """Groups the tests by device.

    Devices are tested in turn, so a row that only the CPU refuses belongs with the rows around it.
    """
    naming = [fields for fields in tests if not _only_the_cpu_refuses(fields)]
    if tests and not naming:
        raise BadDocument("body", "the CPU refuses each of its tests, so no row names the tested device.")
    found = defaultdict(list)
    device = _first_device(naming[0]) if naming else ""
    for fields in tests:
        if not _only_the_cpu_refuses(fields):
            device = _first_device(fields)
        found[device].append(fields)
    return found


def _runs(
    by_device: Mapping[str, Sequence[_Fields]], domain: str, column: str | None, warnings: list[str]
) -> dict[str, Measured]:
    """Returns a run for each backend, or for the one device that `column` names, and adds to `warnings`."""
    runs: dict[str, Measured] = {}
    for device, tests in by_device.items():
        slug = _slug_of(device, tests[0])
        suffix = ""
        if column and slug_from(column) in (slug_from(device), slug_from("ggml", device)):
            slug = slug_from("ggml", device)
        elif slug in runs:
            suffix = f" on {device}"
            warnings.append(
                f"{slug} has several devices, and its run holds them all. The cases of {device} end in "
                f"'on {device}'. To take one device alone, name it in column."
            )
        description = tests[0].get("device_description") or None
        run = runs.setdefault(slug, Measured("test-backend-ops", domain, device=description))
        run.results.extend(_result(fields, device, suffix) for fields in tests)
    return runs


def _result(fields: _Fields, device: str, suffix: str) -> Result:
    op = fields["op_name"].upper()
    outcome, message = _outcome(fields), fields["error_message"]
    if _only_the_cpu_refuses(fields) and device.lower() != _CPU:
        outcome = "skipped"
        message = "Not tried: the CPU, which checks the result, does not support it."
    case = case_name(f"{op}({fields['op_params']}){suffix}")
    return Result(case=case, op=op, dtype=_dtype(fields) or None, outcome=outcome, message=message)


def _column_name(heading: str) -> str:
    return re.sub("[ -]", "_", heading.lower())


def _is_header(cells: Sequence[str]) -> bool:
    return set(map(_column_name, cells)) >= _COLUMNS


def _records(text: str, others: Counter[str]) -> Iterator[tuple[TableRow, _Fields]]:
    """Yields each row with its fields by name, and counts the lines of other text in `others`."""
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
        if first.endswith('"'):  # after such text its quotes did not count, so a comma may have split it
            first = _without_other_text(", ".join(row.cells[: shift + 1]))
        beginnings.add(first)
        yield row, dict(zip(header, [first, *rest], strict=False))
    if not header:
        raise BadDocument("line 1", f"no header with the columns {', '.join(sorted(_COLUMNS))} was found.")


def _without_other_text(cell: str) -> str:
    """Drops what a test printed in front of a cell: `[ADD] ERR = 0.1 "CUDA0"` is CUDA0."""
    return cell.removesuffix('"').rpartition('"')[2]


def _is_supported(row: TableRow, fields: _Fields) -> bool:
    """Reads the answer in error_message.

    The table of llama.cpp itself goes by that column, with which `supported` can disagree.
    """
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
