"""The declarations that `opmatrix up` reads from the installed backends."""

from catalog import ingest
from catalog.formats.declaration import read_declaration
from project import own_declarations
from runners.errors import CannotDo
from tests.support import declaration


def test_a_backend_is_not_read_while_someone_elses_declaration_is_in_force(db, monkeypatch):
    read = []

    def read_own_declaration(name):
        read.append(name)
        raise CannotDo("It is not installed.")

    monkeypatch.setattr(own_declarations, "read_own_declaration", read_own_declaration)
    ingest.declare("torch-cpu", read_declaration(declaration("Add")), own_declarations.SENDER)
    own_declarations._declare("torch-cpu")
    assert read == ["torch-cpu"]

    ingest.declare("torch-cpu", read_declaration(declaration("Relu")), "a team")
    own_declarations._declare("torch-cpu")
    assert read == ["torch-cpu"]
