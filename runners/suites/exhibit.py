"""The names under which suites written for the first release know `runners.cases.reproduction`."""

from typing import Any, TypeAlias

from runners.cases.reproduction import LawReproduction, Reproduction


class ModelExhibit(Reproduction):
    def __init__(self, model: Any, *fields: Any, **named: Any) -> None:
        super().__init__(model, *fields, **named)


LawExhibit = LawReproduction
Exhibit: TypeAlias = Reproduction | LawReproduction
