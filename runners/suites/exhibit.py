"""The names under which suites written for the first release know `runners.cases.reproduction`."""

from typing import Any, TypeAlias

from runners.cases.reproduction import LawReproduction, Reproduction


class ModelExhibit(Reproduction):
    """A Reproduction whose first argument has its old name, `model`."""

    def __init__(self, model: Any, *fields: Any, **named: Any) -> None:
        super().__init__(model, *fields, **named)


LawExhibit = LawReproduction
Exhibit: TypeAlias = Reproduction | LawReproduction
