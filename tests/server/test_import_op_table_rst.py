"""Op tables in reStructuredText."""

from textwrap import indent

import pytest

from catalog.formats import rst_parsing
from catalog.formats.registry import recognised
from runners.common.json_bytes import BadDocument
from tests.server.op_tables import claims, read

GRID = """
+------+-----------+-------+
| Op   | Supported | Types |
+======+===========+=======+
| Add  | yes       | FP16, |
|      |           | FP32  |
+------+-----------+-------+
| Det  | no        | -     |
+------+-----------+-------+
"""
SIMPLE = """
=======  =========  ==========
Op       Supported  Types
=======  =========  ==========
``Add``  **yes**    FP16, FP32
Det      no
=======  =========  ==========
"""
LIST = """
.. |tick| unicode:: U+2713
.. list-table:: Ops
   :header-rows: 1

   * - Op
     - Supported
     - Types
   * - :ref:`Add <onnx-add>`
     - |tick|
     - FP16, FP32
   * - `Det <det.html>`_
     - no
     -
"""
CSV = """
.. csv-table::
   :header: Op, Supported, Types

   Add, yes, "FP16, FP32"

   Det, no,
"""
EXPECTED = "Add float16 float32 yes; Det no"


@pytest.mark.parametrize("table", [GRID, SIMPLE, LIST, CSV], ids=["grid", "simple", "list", "csv"])
def test_each_kind_of_table_is_recognised_and_read_with_its_lines(table, capfd):
    text = f"Ops\n~~~\n\n.. toctree::\n\n   other\n\nSee :doc:`other` and *this.\n{table}"
    assert (recognised(text.encode()), claims(text)) == ("op-table", EXPECTED)
    assert claims(text.replace("\n", "\r")) == claims(text.replace("\n", "\r\n")) == EXPECTED
    broken = text.replace(" no", " eh")
    line = broken[: broken.index("Det")].count("\n") + 1
    with pytest.raises(BadDocument, match=f"line {line}: 'eh'"):
        read(broken)
    assert capfd.readouterr() == ("", "")


def test_a_sphinx_tab_is_a_section():
    def tab(title, table):
        return f"\n.. tab-item:: {title}\n   :sync: a\n{indent(table, '   ')}"

    tabs = tab("ONNX", GRID) + tab("TensorFlow", SIMPLE.replace("Det", "Sin"))
    text = f".. tab-set::\n{indent(tabs, '   ')}{CSV.replace('Add', 'Cos').replace('Det', 'Tan')}"
    assert claims(text) == f"{EXPECTED}; Cos float16 float32 yes; Tan no"
    assert read(text).warnings[0].startswith("Left out at line 19: the table lists ops of TensorFlow")


def test_a_footnote_makes_an_op_partial():
    text = LIST.replace("|tick|\n     - FP", "yes [#a]_\n     - FP") + "\n.. [#a] No broadcasting.\n"
    entry = read(text).declarations["acme"].declaration.opsets[0].ops[0]
    assert (entry.supported, entry.note) == ("partial", "No broadcasting.")


@pytest.mark.parametrize(
    "directive",
    [
        ".. include:: {path}",
        ".. csv-table::\n   :file: {path}",
        ".. csv-table::\n   :url: file://{path}",
        ".. raw:: html\n   :file: {path}",
    ],
)
def test_no_other_file_is_read(directive, tmp_path, monkeypatch):
    path = tmp_path / "more.csv"
    path.write_text(CSV.replace("Add", "Sin") if "include" in directive else "Op,Supported\nSin,yes\n")
    (tmp_path / "docutils.conf").write_text("[general]\nfile_insertion_enabled: yes\nraw_enabled: yes\n")
    monkeypatch.chdir(tmp_path)
    text = f"{directive.format(path=path)}\n{GRID}"
    assert claims(text) == EXPECTED
    assert "takes its content from elsewhere" in read(text).warnings[0]


def test_one_upload_cannot_change_how_the_next_is_read():
    read(f".. role:: ref(superscript)\n{GRID}")
    assert read(LIST).declarations["acme"].declaration.opsets[0].ops[0].name == "Add"


def test_a_broken_table_is_named():
    with pytest.raises(BadDocument, match=r"line \d+: a table is broken"):
        read(GRID.replace("| no        |", "| no |"))


@pytest.mark.parametrize(
    ("filler", "limit"),
    [
        (" " * rst_parsing.MAX_CHARACTERS, "characters"),
        ("\n" * rst_parsing.MAX_LINES, "lines"),
        ("= " * 200 + "\n" * 1000, "columns"),
        ("a-" * 10_000, "paragraphs"),
    ],
    ids=["characters", "lines", "columns", "paragraphs"],
)
def test_too_much_is_refused(filler, limit):
    with pytest.raises(BadDocument, match=f"limit for reStructuredText.*{limit}"):
        read(f"{GRID}\n{filler}")
