"""From a backend's cases to its faults."""

import hashlib
from collections.abc import Iterable

import msgspec

from runners.faults.causes import Cause, Evidence, causes_of_failures, causes_of_refusals
from runners.faults.fault import Fault, Kind, Tried, has_rare_type, largest_first
from runners.faults.graphs import is_graph
from runners.faults.messages import refusal_words_in
from runners.faults.symptoms import WRONG_RESULTS
from runners.faults.wording import wording_of, wording_of_missing_kernel


def faults_among(backend: str, cases: Iterable[Tried], *, refusals: bool = False) -> list[Fault]:
    """Groups the cases into faults, the largest first.

    Every failing case, or with `refusals` every refused one, is in exactly one of them.
    """
    evidence = Evidence(cases)
    causes = causes_of_refusals(evidence) if refusals else causes_of_failures(evidence)
    return largest_first(_fault(backend, cause, own, evidence) for cause, own in causes.items())


def _fault(backend: str, cause: Cause, cases: list[Tried], evidence: Evidence) -> Fault:
    cases = sorted(cases, key=lambda tried: tried.place)
    results = [tried.result for tried in cases]
    if cause.rule == "no-kernel":
        refused = [tried.result for tried in evidence.refused]
        title, shared = wording_of_missing_kernel(cause.detail, results, refused)
    else:
        title, shared = wording_of(cause, results, evidence.running_beside(cases))
    all_nodes_run = is_graph(cases[0].result)  # so its error is no refusal, whatever the words
    is_raised = cause.symptom.ending in ("error", "fail") and not all_nodes_run
    refusal_words = refusal_words_in(cause.symptom.template) if is_raised else ""
    kind = "likely-refusal" if refusal_words else _kind(cause, cases)
    digest = hashlib.sha256(msgspec.json.encode([backend, cause])).hexdigest()
    return Fault(digest[:10], backend, kind, title, shared, cases, refusal_words)


def _kind(cause: Cause, cases: list[Tried]) -> Kind:
    ending = cause.symptom.ending
    if cause.rule == "narrowed":
        return "narrowed"
    if ending == "fail" and cause.symptom.template:  # its message may tell of a wrong result, or of an error
        return "failed-test"
    if ending in WRONG_RESULTS or ending == "fail":
        return "wrong-rare" if all(has_rare_type(tried.result) for tried in cases) else "wrong"
    if ending in ("crash", "timeout"):
        return "crash"
    return "refusal" if ending in ("unsupported", "fallback") else "error"
