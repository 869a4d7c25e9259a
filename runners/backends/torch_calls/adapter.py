"""The backend that makes PyTorch's own calls."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch

from runners.backends import SAMPLES_OPTION
from runners.backends.devices import take_index
from runners.backends.torch_calls.calls import TorchCall, fetched, sent_to
from runners.backends.torch_calls.compiling import compiled, has_compiled_a_graph
from runners.backends.torch_calls.dispatch import has_catch_all, watched_for_fallbacks
from runners.backends.torch_calls.expressions import call_of, program_of
from runners.backends.torch_calls.forms import Expression
from runners.backends.torch_calls.refusals import refusals
from runners.backends.torch_calls.running import CallProgram, misplaced, results_of
from runners.backends.torch_calls.starting import DEFAULT_COMPILER, import_modules, target_of
from runners.backends.torch_devices import torch_device, waiting_function
from runners.backends.torch_ops.settings import apply_settings
from runners.cases.backend import Loaded, Resident
from runners.cases.values import Value
from runners.common.user_code import allow_imports_from, in_words, line_of_error
from runners.documents import FALLS_BACK
from runners.errors import CannotDo, CannotTry, Fallback, TransferFailed, Unsupported

_SAMPLES_IN_FLOAT32 = 3  # under a compiler
_SAMPLES_IN_OTHER_TYPES = 1
_SMOKE_TESTS = (torch.neg, torch.relu, torch.sin)


class TorchCalls:
    """The adapter for PyTorch's own calls on one device, eager or compiled."""

    tensors: Any = None

    def __init__(self, name: str, options: Mapping[str, str]) -> None:
        settings = dict(options)
        kind = name.rpartition("-")[2]
        index = take_index(settings)
        is_compiled = name.startswith("torch-compile-")
        defaults = {"tf32": "0"} if kind == "cuda" else {}
        if is_compiled:
            defaults["compiler"] = DEFAULT_COMPILER
        self.options = {**defaults, **options}
        self.narrow_floats = ("tfloat32",) if options.get("tf32") == "1" else ()
        self.version: str = torch.__version__.partition("+")[0]
        self.libraries = {"torch": str(torch.__version__)}
        if settings.pop("compiler", None) and not is_compiled:
            raise CannotDo(f"The option compiler is for torch-compile-{kind}.")
        self._most_samples = _number_of_samples(settings.pop(SAMPLES_OPTION, None))
        self._import(settings.pop("import", ""))
        self.device = torch_device(kind, index, make_current=True)
        self.target = target_of(name, options)
        try:
            apply_settings(settings)
        except ValueError as problem:
            raise CannotDo(str(problem)) from problem
        self._check_transfers()
        if self.target.compiler is not None:
            self._check_compiler(self.target.compiler)

    @property
    def is_eager_cpu(self) -> bool:
        return self.target.compiler is None and self.target.device.type == "cpu"

    @cached_property
    def holds_float64(self) -> bool:
        try:
            torch.ones(2, dtype=torch.float64).to(self.target.device)
        except Exception:
            return False
        return True

    def most_samples(self, dtype: str) -> int | None:
        """Returns how many samples of one case to try, or None for all. A compiler takes seconds for each."""
        if self._most_samples or not self.target.compiler:
            return self._most_samples
        return _SAMPLES_IN_FLOAT32 if dtype == "float32" else _SAMPLES_IN_OTHER_TYPES

    def load(self, expression: Expression) -> Loaded:
        return _LoadedExpression(self, expression)

    def send(self, call: TorchCall) -> TorchCall:
        """Copies the call's tensors to the device.

        A type that the device cannot hold is refused. Any other trouble says nothing about the op.
        """
        try:
            with refusals():
                return sent_to(self.target.device, call)
        except Exception as error:
            if isinstance(error, Unsupported) and error.reason == "type":
                raise
            raise TransferFailed(f"Its inputs did not reach the device. {error}") from error

    @contextmanager
    def ready_to_run(self, program: CallProgram) -> Iterator[CallProgram]:
        """Gives the program, compiled if there is a compiler. Run it inside this block at least once."""
        with refusals(), compiled(program.function, self.target.compiler) as function:
            yield program._replace(function=function)
        if self.target.compiler and not has_compiled_a_graph():
            raise CannotTry("Nothing reached the compiler.")

    def results(self, program: CallProgram, sent: TorchCall) -> list[Any]:
        results = results_of(program, sent)
        if problem := misplaced(results, self.target.device):
            raise Fallback(problem)
        return results

    def require_no_fallback(self, program: CallProgram, call: TorchCall) -> None:
        """Raises Fallback if the CPU does some of the work.

        It makes the call once more for that, since being watched sends some ops another way.
        """
        if self.target.compiler or self.target.device.type == "cpu":
            return
        watch = watched_for_fallbacks(program, self.send(call), self.target.device.type)
        if watch.error and has_catch_all(watch.kind) and not watch.fallen_back:
            raise CannotTry(f"Opmatrix could not see whether the CPU helped. {watch.error}")
        if watch.fallen_back:
            raise Fallback(f"{FALLS_BACK} {', '.join(watch.fallen_back)}.")

    def _import(self, names: str) -> None:
        """Imports the modules of the option `import`, and notes their packages' versions."""
        allow_imports_from(Path.cwd())
        before = set(sys.modules)
        try:
            import_modules(names)
        except Exception as error:
            line = line_of_error(error)
            where = f" at {line}" if line else ""
            raise CannotDo(f"import={names} failed{where}. {in_words(error)}") from error
        for name in names.split(","):
            package = Path(name.strip().removesuffix(".py")).name.partition(".")[0]
            if package in before:
                continue
            if version := getattr(sys.modules.get(package), "__version__", None):
                self.libraries[package] = str(version)

    def _check_transfers(self) -> None:
        """Sends a tensor to the device and back. If that fails, every case would, for the same reason."""
        values = torch.arange(6, dtype=torch.float32).reshape(2, 3)
        try:
            is_intact = torch.equal(values.to(self.target.device).cpu(), values)
        except Exception as error:
            cause = in_words(error).partition("\n")[0][:300]
            raise CannotDo(f"A tensor cannot go to {self.target.device} and back. {cause}") from error
        if not is_intact:
            raise CannotDo(f"A tensor that goes to {self.target.device} and back is changed.")

    def _check_compiler(self, compiler: str) -> None:
        """Compiles a trivial op, so that a broken set-up stops the run and fails no case.

        The C++ compiler may be missing, or TORCHDYNAMO_DISABLE set.
        """
        known = torch.compiler.list_backends(exclude_tags=())
        if compiler not in known:
            remedy = "Give --option import=MODULE to register it, or choose"
            raise CannotDo(
                f"No compiler is named {compiler!r}. {remedy} {', '.join(torch.compiler.list_backends())}."
            )
        problems = []
        for function in _SMOKE_TESTS:
            try:
                with self.ready_to_run(CallProgram(function)) as program:
                    results_of(program, self.send(TorchCall((torch.ones(2),), {})))
            except Unsupported:
                return  # it works well enough to refuse
            except Exception as error:
                problems.append(in_words(error))
            else:
                return
        raise CannotDo(f"{compiler} compiles none of neg, relu and sin. {problems[0][:1000]}")


def _number_of_samples(option: str | None) -> int | None:
    if option is None:
        return None
    if not option.isdecimal() or not int(option):
        raise CannotDo(f"{SAMPLES_OPTION}={option} is no number of samples. Give 1 or more.")
    return int(option)


class _LoadedExpression:
    """An expression on NumPy's arrays, for the checks of determinism and timing."""

    def __init__(self, backend: TorchCalls, expression: Expression) -> None:
        self._backend = backend
        self._expression = expression
        self._program: CallProgram | None = None  # from the first run on

    def run(self, inputs: Sequence[Value]) -> list[Value]:
        backend = self._backend
        call = self._call(inputs)
        sent = backend.send(call)
        if self._program is None:
            plain = program_of(self._expression)
            with backend.ready_to_run(plain) as self._program:
                outputs = _arrays(backend.results(self._program, sent))
            backend.require_no_fallback(plain, call)
        else:
            with refusals():
                outputs = _arrays(backend.results(self._program, sent))
        for given, after in zip(call.tensors(), sent.tensors(), strict=True):
            given.detach().copy_(fetched(after))  # it shares its memory with the array
        return outputs

    def resident(self, inputs: Sequence[Value]) -> Resident:
        assert self._program, "the check runs it before it times it"
        program = self._program
        sent = self._backend.send(self._call(inputs))
        run = partial(program.function, *sent.args)  # nothing of ours, which would be timed too
        wait = waiting_function(self._backend.target.device)
        return Resident(run, wait, lambda: _arrays(results_of(program, sent)))

    def computed_as(self, dtype: str) -> None:
        return None

    def _call(self, inputs: Sequence[Value]) -> TorchCall:
        return call_of(self._expression, [torch.from_numpy(array) for array in inputs])


def _arrays(results: Sequence[Any]) -> list[Value]:
    return [fetched(result).numpy() for result in results]
