"""From a backend's cases to its faults."""

import hashlib
from collections.abc import Iterable

import msgspec

from runners.faults.causes import Cause, Evidence, causes_of_failures, causes_of_refusals
from runners.faults.fault import Fault, Kind, Tried, has_rare_type, largest_first
from runners.faults.graphs import is_graph
from runners.faults.kernels import missing_kernels
from runners.faults.messages import refusal_words_in
from runners.faults.symptoms import WRONG_RESULTS
from runners.faults.wording import Wording, listed, wording_of


def faults_among(backend: str, cases: Iterable[Tried], *, refusals: bool = False) -> list[Fault]:
    """The largest first. Every failing case, or else every refused one, is in exactly one of them."""
    evidence = Evidence(cases)
    causes = causes_of_refusals(evidence) if refusals else causes_of_failures(evidence)
    return largest_first(_fault(backend, cause, own, evidence) for cause, own in causes.items())


def _fault(backend: str, cause: Cause, cases: list[Tried], evidence: Evidence) -> Fault:
    cases = sorted(cases, key=lambda tried: tried.place)
    title, shared = wording_of(cause, [tried.result for tried in cases], evidence.running_beside(cases))
    if cause.rule == "no-kernel":
        title, shared = _of_missing_kernel(cause.detail, cases, evidence)
    all_nodes_run = is_graph(cases[0].result)  # so its error is no refusal, whatever the words
    is_raised = cause.symptom.ending in ("error", "fail") and not all_nodes_run
    refusal_words = refusal_words_in(cause.symptom.template) if is_raised else ""
    kind = "likely-refusal" if refusal_words else _kind(cause, cases)
    digest = hashlib.sha256(msgspec.json.encode([backend, cause])).hexdigest()
    return Fault(digest[:10], backend, kind, title, shared, cases, refusal_words)


def _of_missing_kernel(kernel: str, cases: list[Tried], evidence: Evidence) -> Wording:
    """A case that lacks several kernels is in the fault of its first, and is named under the others."""
    needing = {tried.result.op or "" for tried in evidence.refused if kernel in missing_kernels(tried.result)}
    others = sorted(needing - {tried.result.op for tried in cases})
    ops = listed(sorted(needing)) if len(needing) <= 3 else f"{len(needing):,} ops"
    is_fallback = cases[0].result.outcome == "fallback"
    title = (
        f"{kernel} falls back to the CPU, in {ops}"
        if is_fallback
        else f"{kernel} has no kernel, which blocks {ops}"
    )
    shared = [f"Each of these cases dispatches {kernel}."]
    if others:
        shared.append(f"These ops need it too, and meet another gap first: {', '.join(others)}.")
    return Wording(title, shared)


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
