import ast
from collections import defaultdict

import pytest

from tests.support import ROOT

PACKAGES = ("catalog", "opmatrix", "project", "runners")
# Released names that Django, the API's schema or the public API gave before.
SHARED_CLASS_NAMES = {"Backend", "Command", "Domain", "Worker"}


@pytest.fixture(scope="module")
def nodes():
    files = [file for package in PACKAGES for file in (ROOT / package).rglob("*.py")]
    trees = {str(file.relative_to(ROOT)): ast.parse(file.read_text()) for file in files}
    return [(path, node) for path, tree in trees.items() for node in ast.walk(tree)]


def is_boolean(node):
    return isinstance(node, ast.Compare) or (isinstance(node, ast.Call) and ast.unparse(node.func) == "bool")


def test_no_variable_is_named_each(nodes):
    named = [path for path, node in nodes if "each" in (getattr(node, "id", ""), getattr(node, "arg", ""))]
    assert named == []


def test_no_boolean_says_how_often_to_repeat_a_list_or_a_text(nodes):
    repeats = [
        f"{path}:{node.lineno}"
        for path, node in nodes
        if isinstance(node, ast.BinOp)
        and isinstance(node.left, ast.List | ast.Tuple | ast.JoinedStr | ast.Constant)
        and isinstance(node.op, ast.Mult)
        and is_boolean(node.right)
    ]
    assert repeats == []


def test_no_two_public_classes_share_a_name(nodes):
    paths = defaultdict(list)
    for path, module in nodes:
        if isinstance(module, ast.Module) and "migrations" not in path:
            for node in module.body:
                if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                    paths[node.name].append(path)
    shared = {name: found for name, found in paths.items() if len(found) > 1}
    assert shared.keys() == SHARED_CLASS_NAMES, shared
