"""The tables, one file a subject."""

from catalog.models.backends import Backend
from catalog.models.contracts import ContractEdit, OpContract
from catalog.models.declarations import StoredDeclaration
from catalog.models.derived import (
    CaseResult,
    DeterminismObservation,
    FastMathObservation,
    OpMention,
    OpTurn,
    OutcomeChange,
    PackedCases,
    SuiteState,
    Tally,
    TimingPoint,
)
from catalog.models.domains import Capability, Domain, Floor
from catalog.models.jobs import Job
from catalog.models.known_issues import KnownIssue
from catalog.models.ops import HeldBackType, Op, OpVersion
from catalog.models.runs import Run, Upload
from catalog.models.schedules import Schedule
from catalog.models.submissions import Submission
from catalog.models.tokens import Token
from catalog.models.watched_models import WatchedModel
from catalog.models.workers import Offer, SchedulerRound, Worker

__all__ = [
    "Backend",
    "Capability",
    "CaseResult",
    "ContractEdit",
    "DeterminismObservation",
    "Domain",
    "FastMathObservation",
    "Floor",
    "HeldBackType",
    "Job",
    "KnownIssue",
    "Offer",
    "Op",
    "OpContract",
    "OpMention",
    "OpTurn",
    "OpVersion",
    "OutcomeChange",
    "PackedCases",
    "Run",
    "Schedule",
    "SchedulerRound",
    "StoredDeclaration",
    "Submission",
    "SuiteState",
    "Tally",
    "TimingPoint",
    "Token",
    "Upload",
    "WatchedModel",
    "Worker",
]
