"""Writes a case as files that need only the backend, and most of them NumPy, to attach to a bug report."""

import ast
import textwrap
from collections.abc import Mapping
from pathlib import Path

from runners.backends import KERNEL_CALL, MODULE_PREFIX, adapter_for, with_threads
from runners.cases.reproduction import CallReproduction, LawReproduction, Reproduction
from runners.measuring.reproduction_data import write_call, write_model

SCRIPT = "reproduce.py"

_HERE = Path(__file__).parents[1]
_SILENCE = """os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None
sys.path.append(os.getcwd())"""
_SCRIPT_NEEDS = {  # by runtime: the files that its script imports
    "torch": [
        "backends/kernels/importing.py",
        "backends/torch_calls/starting.py",
        *(
            f"backends/torch_ops/{name}.py"
            for name in ("program", "settings", "elementwise", "reductions", "layout", "layers")
        ),
    ],
    "reference": ["cases/values.py", "backends/arrays.py", "backends/module_hooks.py"],
    "kernels": [
        "cases/values.py",
        "backends/arrays.py",
        *(f"backends/kernels/{name}.py" for name in ("guards", "calls", "importing")),
    ],
}
_TORCH_CALL_SCRIPT = [
    "backends/kernels/importing.py",
    "backends/torch_ops/settings.py",
    *(
        f"backends/torch_calls/{name}.py"
        for name in ("starting", "forms", "calls", "running", "compiling", "dispatch", "unique", "comparing")
    ),
    "backends/scripts/torch_calls.py",
]


def write_reproduction(
    folder: Path,
    case: Reproduction | LawReproduction | CallReproduction,
    backend: str,
    options: Mapping[str, str],
    story: str,
) -> None:
    """`story` says what was seen, and heads the script as a comment."""
    adapter = adapter_for(backend)
    variables: dict[str, str] = {}
    folder.mkdir(parents=True, exist_ok=True)
    if isinstance(case, LawReproduction):
        parts, ending = _law_script(case, backend, adapter.runtime)
    elif isinstance(case, CallReproduction):
        options, _ = with_threads(backend, options, case.threads)
        (folder / "case.pt").write_bytes(case.data)
        parts, ending = (
            _TORCH_CALL_SCRIPT,
            f"\n{case.source}\n\nsys.exit(main(function, {backend!r}, {options!r}))",
        )
    else:
        options, variables = with_threads(backend, options, case.threads)
        write = write_call if KERNEL_CALL in adapter.programs else write_model
        write(folder, case, {"backend": backend, "options": options})
        parts, ending = _program_script(case, adapter.runtime)
    comment = textwrap.indent(story.replace("\0", ""), "# ", lambda line: True)
    setting = f"\nos.environ.update({variables!r})" if variables else ""
    script = f"{comment}\n\nimport os\nimport sys\n\n{_SILENCE}{setting}\n\n{_joined(parts)}\n\n{ending}\n"
    (folder / SCRIPT).write_text(script, encoding="utf-8")


def _program_script(case: Reproduction, runtime: str) -> tuple[list[str], str]:
    """The files to join, and the script's last line."""
    parts = [*_SCRIPT_NEEDS.get(runtime, ()), f"backends/scripts/{runtime}.py", "backends/scripts/check.py"]
    resident = f"backends/resident/{runtime}.py"
    if case.timed and (_HERE / resident).exists():
        return [*parts, resident, "backends/scripts/timing.py"], "sys.exit(check_and_time(load))"
    if case.repeats > 1:
        return [*parts, "backends/scripts/repeats.py"], "sys.exit(check_and_repeat(load))"
    return parts, "sys.exit(main(load))"


def _law_script(case: LawReproduction, backend: str, runtime: str) -> tuple[list[str], str]:
    parts, api = ["sources/laws.py"], "sys.modules[__name__]"
    if backend.startswith(MODULE_PREFIX):
        api = f"__import__('pkgutil').resolve_name({backend.removeprefix(MODULE_PREFIX)!r}).tensors"
    else:
        parts.insert(0, f"backends/tensors/{runtime}.py")
    return (
        parts,
        f"sys.exit(next(filter(None, (breach({case.law!r}, each) for each in subjects({api}))), 0))",
    )


def _joined(parts: list[str]) -> str:
    """The files' imports, but for those of each other, and then the rest of each."""
    imports: list[str] = []
    bodies = []
    for part in parts:
        source = (_HERE / part).read_text(encoding="utf-8")
        heading = [node for node in ast.parse(source).body if isinstance(node, ast.Import | ast.ImportFrom)]
        imports += (line for line in map(ast.unparse, heading) if not line.startswith("from runners"))
        bodies.append("".join(source.splitlines(keepends=True)[heading[-1].end_lineno :]).strip("\n"))
    return "\n".join(dict.fromkeys(imports)) + "\n\n\n" + "\n\n\n".join(bodies) + "\n"
