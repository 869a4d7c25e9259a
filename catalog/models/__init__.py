from catalog.models.backends import Backend
from catalog.models.derived import CaseResult, OpMention, OutcomeChange, SuiteState, Tally
from catalog.models.jobs import Job
from catalog.models.ops import Domain, Op, OpVersion
from catalog.models.runs import Run, Upload
from catalog.models.tokens import Token

__all__ = [
    "Backend",
    "CaseResult",
    "Domain",
    "Job",
    "Op",
    "OpMention",
    "OpVersion",
    "OutcomeChange",
    "Run",
    "SuiteState",
    "Tally",
    "Token",
    "Upload",
]
