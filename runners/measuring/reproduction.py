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
        "backends/torch_ops/program.py",
        "backends/torch_ops/settings.py",
        "backends/torch_ops/elementwise.py",
        "backends/torch_ops/reductions.py",
        "backends/torch_ops/layout.py",
        "backends/torch_ops/layers.py",
    ],
    "reference": ["cases/values.py", "backends/arrays.py", "backends/module_hooks.py"],
    "kernels": [
        "cases/values.py",
        "backends/arrays.py",
        "backends/kernels/guards.py",
        "backends/kernels/calls.py",
        "backends/kernels/importing.py",
    ],
}
_TORCH_CALL_SCRIPT = [
    "backends/kernels/importing.py",
    "backends/torch_ops/settings.py",
    "backends/torch_calls/starting.py",
    "backends/torch_calls/forms.py",
    "backends/torch_calls/calls.py",
    "backends/torch_calls/running.py",
    "backends/torch_calls/compiling.py",
    "backends/torch_calls/dispatch.py",
    "backends/torch_calls/unique.py",
    "backends/torch_calls/comparing.py",
    "backends/scripts/torch_calls.py",
]


def write_reproduction(
    folder: Path,
    case: Reproduction | LawReproduction | CallReproduction,
    backend: str,
    options: Mapping[str, str],
    story: str,
) -> None:
    """Writes the script and its data into the folder. `story` says what was seen, and heads the script."""
    adapter = adapter_for(backend)
    variables: dict[str, str] = {}
    folder.mkdir(parents=True, exist_ok=True)
    if isinstance(case, LawReproduction):
        parts, ending = _law_script(case, backend, adapter.runtime)
    elif isinstance(case, CallReproduction):
        options, _ = with_threads(backend, options, case.threads)
        (folder / "case.pt").write_bytes(case.data)
        parts = _TORCH_CALL_SCRIPT
        ending = f"\n{case.source}\n\nsys.exit(main(function, {backend!r}, {options!r}))"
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
    """Returns the files to join for a model or a kernel's call, and the script's last line."""
    parts = [*_SCRIPT_NEEDS.get(runtime, ()), f"backends/scripts/{runtime}.py", "backends/scripts/check.py"]
    resident = f"backends/resident/{runtime}.py"
    if case.timed and (_HERE / resident).exists():
        return [*parts, resident, "backends/scripts/timing.py"], "sys.exit(check_and_time(load))"
    if case.repeats > 1:
        return [*parts, "backends/scripts/repeats.py"], "sys.exit(check_and_repeat(load))"
    return parts, "sys.exit(main(load))"


def _law_script(case: LawReproduction, backend: str, runtime: str) -> tuple[list[str], str]:
    """Returns the files to join for a tensor law, and the script's last line."""
    if backend.startswith(MODULE_PREFIX):
        parts = ["sources/laws.py"]
        api = f"__import__('pkgutil').resolve_name({backend.removeprefix(MODULE_PREFIX)!r}).tensors"
    else:
        parts = [f"backends/tensors/{runtime}.py", "sources/laws.py"]
        api = "sys.modules[__name__]"
    breaches = f"(breach({case.law!r}, subject) for subject in subjects({api}))"
    return parts, f"sys.exit(next(filter(None, {breaches}), 0))"


def _joined(parts: list[str]) -> str:
    """Joins source files into one: their imports, except those of each other, and then the rest of each."""
    imports: list[str] = []
    bodies = []
    for part in parts:
        source = (_HERE / part).read_text(encoding="utf-8")
        heading = [node for node in ast.parse(source).body if isinstance(node, ast.Import | ast.ImportFrom)]
        imports += (line for line in map(ast.unparse, heading) if not line.startswith("from runners"))
        bodies.append("".join(source.splitlines(keepends=True)[heading[-1].end_lineno :]).strip("\n"))
    return "\n".join(dict.fromkeys(imports)) + "\n\n\n" + "\n\n\n".join(bodies) + "\n"
