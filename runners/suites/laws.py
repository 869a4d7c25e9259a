"""The tensor laws, against a backend's own tensor objects. They belong to no op."""

from collections.abc import Iterator
from typing import Any

from runners.backends.base import Backend, CannotTry
from runners.cases.at_work import backend_at_work
from runners.cases.case import Case, CaseEnded, Verdict, Wanted
from runners.cases.reproduction import LawReproduction
from runners.sources.laws import LAWS, LawSubject, breach, subjects


class _TensorsOrSkip:
    """The backend's tensor functions. Asking for one that it lacks skips the law."""

    def __init__(self, tensors: Any) -> None:
        self._tensors = tensors

    def __getattr__(self, name: str) -> Any:
        if not hasattr(self._tensors, name):
            raise CannotTry(f"The backend's tensors have no call for `{name}`.")
        return getattr(self._tensors, name)


def cases(wanted: Wanted) -> Iterator[Case]:
    return (Case(name=law, op=None) for law in LAWS)


def judge(backend: Backend, case: Case) -> Verdict:
    if backend.tensors is None:
        return Verdict("skipped", "The backend offers no tensor objects of its own.")
    try:
        with backend_at_work():
            possible = list(filter(_can_be_made, subjects(_TensorsOrSkip(backend.tensors))))
            problem = next(filter(None, (breach(case.name, subject) for subject in possible)), None)
    except CaseEnded as ending:
        return ending.verdict
    if not any(subject.index is not None for subject in possible):
        return Verdict("skipped", "The backend makes no tensor that has an element.")
    return Verdict("fail", problem) if problem else Verdict("pass")


def exhibit(case: Case) -> LawReproduction:
    return LawReproduction(case.name)


def _can_be_made(subject: LawSubject) -> bool:
    """True if the backend can make this tensor. It need not have every type, or empty tensors."""
    try:
        subject.api.make(subject.filled)
    except NotImplementedError:
        return False
    return True
