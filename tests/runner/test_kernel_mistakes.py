"""A mistake in the user's file gets its line, and is never held against a kernel."""

import sys
import uuid

import pytest

from runners.backends import open_backend
from runners.checks.correctness import check
from runners.errors import CannotDo
from runners.sources.kernels.requests import FormsRequest, TrialRequest
from tests.support import by_case, measured, opmatrix

LIBRARY = """\
import numpy as np
import opmatrix
acme = opmatrix.Domain("com.acme")
def inputs(draw):
    return [draw.tensor(draw.shape(2))]
@acme.op(inputs=inputs, dtypes=["float32"], side_effect="Pure")
def row_sum(x):
    return x.sum(-1)
fast = acme.backend("acme-fast", arrays="numpy")
@fast.kernel("row_sum")
def kernel(values):
    return values.sum(-1)
"""


def written(folder, old, new):
    assert LIBRARY.count(old) == 1
    file = folder / f"ops_{uuid.uuid4().hex}.py"
    file.write_text(LIBRARY.replace(old, new))
    return file


def outcomes(file, name="fast"):
    backend = open_backend(f"kernels:{file}:{name}", {})
    forms = FormsRequest("row_sum", for_conformance=True).execute(backend)
    dtype = backend.library.domain.ops["row_sum"].dtypes[0]
    trials = [TrialRequest("row_sum", dtype, form).execute(backend) for form in forms]
    return {check(backend, trial, dtype).outcome for trial in trials}


@pytest.fixture(autouse=True)
def own_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("def row_sum(x):", "def row_sum(x)", 7, "SyntaxError: expected ':'"),
        ("import numpy as np", "import numpi", 1, "No module named 'numpi'"),
        ("import numpy as np", "raise SystemExit(0)", 1, "SystemExit"),
        ('"Pure"', '"pure"', 6, "Did you mean 'Pure'?"),
        ('"float32"', '"float23"', 6, "'float23' is not one of the types"),
        ('"Pure"', '"Pure", writes=0', 6, "writes no argument"),
        ('side_effect="Pure"', 'writes="y"', 6, "writes has 'y', which is no tensor"),
        ('"acme-fast"', '"Acme Fast"', 9, "lower-case letters"),
        ('"acme-fast"', '"torch-cpu"', 9, "one of Opmatrix's own backends"),
        ('"numpy")', "object())", 9, "to_device, to_host, wait"),
        ('kernel("row_sum")', 'kernel("rowsum")', 10, "Did you mean 'row_sum'?"),
        ('@fast.kernel("row_sum")', "@fast.kernel", 10, "Name the op"),
        ("def kernel(values):", "def kernel(values, out):", 10, "gives 1 argument(s)"),
        ("return values.sum(-1)", 'raise opmatrix.Unsupported("no")', 12, "It got 'no'"),
        ("draw.shape(2))]", "draw.shape(2), 2, 1)]", 5, "above high"),
        ("[draw.tensor(draw.shape(2))]", "draw.tensor(draw.shape(2))", 4, "must return a list"),
        ("[draw.tensor(draw.shape(2))]", "[[draw.tensor(3)]]", 4, "as an argument of its own"),
        (
            "return x.sum(-1)",
            "return x.sum(2)",
            8,
            "for row_sum(float32[3, 5]), the reference raised AxisError",
        ),
        ("return x.sum(-1)", "return np.log(x).sum(-1)", 6, "gave NaN"),
        (
            "return x.sum(-1)",
            "return x.std(-1, ddof=1)",
            6,
            "for row_sum(float32[1, 1]), the reference gave NaN",
        ),
        ("return x.sum(-1)", "return [sum(row) for row in x]", 6, "Make one array"),
        ("return x.sum(-1)", "return x.sum(-1) + np.random.random()", 6, "when it was run again"),
        (
            '"numpy")',
            "type('A', (), dict(to_device=np.float16, to_host=np.array, wait=int)))",
            9,
            "cannot carry a float32",
        ),
        ("return x.sum(-1)", "x.sum(-1)", 6, "returned nothing"),
        ("return x.sum(-1)", "return np.fft.fft(x)", 6, "as complex128"),
        ("draw.shape(2))]", "draw.shape(2)), draw.output(9)]", 6, "for draw.output's [9]"),
    ],
)
@pytest.mark.filterwarnings("ignore:Degrees of freedom")
def test_each_kind_gets_its_line(tmp_path, old, new, line, words):
    file = written(tmp_path, old, new)
    with pytest.raises(CannotDo) as raised:
        outcomes(file)
    assert str(raised.value).startswith(f"{file}:{line}: ") and words in str(raised.value)


@pytest.mark.parametrize("name", ["acme", "quick", ""])
def test_a_wrong_name_lists_the_right_ones(tmp_path, name):
    with pytest.raises(CannotDo, match=r"The backends of ops_\w+ are: fast\."):
        outcomes(written(tmp_path, "import numpy as np", ""), name)


@pytest.mark.parametrize("dtypes", ['"FP16"', "[np.float16]", '["int32"]', '["uint8"]', '"bool"'])
def test_types_may_be_spelt_in_any_usual_way(tmp_path, dtypes):
    assert outcomes(written(tmp_path, '["float32"]', dtypes)) == {"pass"}


def test_the_command_exits_2_and_writes_no_report(tmp_path):
    file = written(tmp_path, "return x.sum(-1)", "return x.std(-1, ddof=1)")
    out = tmp_path / "report.json"
    finished = opmatrix("run", f"kernels:{file}:fast", "--out", out)
    assert (finished.returncode, out.exists()) == (2, False)
    assert f"error: {file}:6: " in finished.stderr and "Traceback" not in finished.stderr


@pytest.mark.thorough
def test_a_name_may_be_an_enum_that_only_the_child_knows(tmp_path):
    file = written(tmp_path, '"acme-fast"', "__import__('enum').StrEnum('Names', 'quick').quick")
    assert measured(tmp_path, f"kernels:{file}:fast")["backend"]["slug"] == "quick"


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('@fast.kernel("row_sum")', "", "has no kernels"),
        ("x.sum(-1)", "np.full(len(x), 1e300)", "nothing was checked"),
    ],
)
def test_a_strict_run_that_checks_nothing_is_no_success(tmp_path, old, new, words):
    finished = opmatrix("run", f"kernels:{written(tmp_path, old, new)}:fast", "--strict")
    assert (finished.returncode, words in finished.stderr) == (2, True), finished.stderr


@pytest.mark.thorough
def test_a_reference_that_always_crashes_is_a_mistake_too(tmp_path):
    file = written(tmp_path, "return x.sum(-1)", "__import__('ctypes').string_at(0)")
    finished = opmatrix("run", f"kernels:{file}:fast")
    assert (finished.returncode, f"{file}:6: " in finished.stderr, "SIGSEGV" in finished.stderr) == (
        2,
        True,
        True,
    )


@pytest.mark.thorough
@pytest.mark.parametrize("trouble", ["__import__('time').sleep(60)", "__import__('ctypes').string_at(0)"])
def test_one_that_fails_only_at_a_large_size_skips_that_case(tmp_path, trouble):
    file = written(tmp_path, "return x.sum(-1)", f"return {trouble} if x.shape == (129, 131) else x.sum(-1)")
    results = by_case(measured(tmp_path, f"kernels:{file}:fast", "--timeout=2"))
    others = {name: result["outcome"] for name, result in results.items() if result["outcome"] != "pass"}
    assert others == {"row_sum.float32.129x131": "skipped"}
