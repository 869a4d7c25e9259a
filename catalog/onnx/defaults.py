"""What Opmatrix itself says of ONNX's ops: default contracts, and the built-in floor."""

import csv
from pathlib import Path

import msgspec

from catalog.editing.contracts import DEFAULTS, write_contracts
from catalog.editing.locking import lock_domains
from catalog.models import Domain, Op
from runners.contracts.contract import CHOICES, Contract
from runners.documents import DEFAULT_DOMAIN

_CONTRACTS = Path(__file__).with_name("contracts.csv")
_PRIMITIVES = """Add Sub Mul Div Neg Abs  Sqrt Pow Exp Log  MatMul  ReduceSum ReduceMean ReduceMax ReduceMin
    Reshape Transpose Concat Slice Split Squeeze Unsqueeze Identity Cast  Equal Greater Less
    Where Constant Gather"""


def default_contracts() -> dict[tuple[str, str], Contract]:
    lines = (line for line in _CONTRACTS.read_text().splitlines() if not line.startswith("#"))
    return {
        (row["domain"], row["op"]): msgspec.convert(
            {"capability_requirements": [], **{name: row[name] for name in CHOICES}}, Contract
        )
        for row in csv.DictReader(lines)
    }


def load_default_contracts() -> None:
    """Gives ONNX's ops their default contracts.

    An edited contract is never overwritten, even if the edit unset every field.
    """
    lock_domains(Domain.objects.filter(source=Domain.Source.ONNX).values_list("pk", flat=True))
    defaults = default_contracts()
    ops = Op.objects.filter(domain__source=Domain.Source.ONNX, added_by_upload=False).select_related("domain")
    unedited = ops.filter(contract_is_default=True) | ops.filter(contract_edits=None)
    by_name = {(op.domain.name, op.name): op for op in unedited.distinct()}
    write_contracts(((op, defaults[name]) for name, op in by_name.items() if name in defaults), DEFAULTS)


def load_built_in_floor() -> None:
    domain = Domain.objects.get_or_create(name=DEFAULT_DOMAIN)[0]
    domain.floors.get_or_create(
        name="primitives", version=1, defaults={"ops": _PRIMITIVES.split(), "built_in": True}
    )
