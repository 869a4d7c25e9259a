"""JUnit XML, as pytest, GoogleTest, CTest, Catch2, nextest and Surefire write it. Its totals are ignored."""

from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from catalog.formats.imported import UNNAMED, Catalog, Imported, ImportOptions, Measured
from catalog.formats.naming import OpFinder, case_name
from runners.documents import Outcome, Result
from runners.json_bytes import BadDocument

_LONGEST_MESSAGE = 4000
_STATUSES: dict[str, Outcome] = {
    **dict.fromkeys(("", "run", "completed", "pass", "passed", "success", "ok"), "pass"),
    **dict.fromkeys(("fail", "failed", "failure"), "fail"),
    **dict.fromkeys(("notrun", "disabled", "skip", "skipped", "suppressed", "ignored", "pending"), "skipped"),
    **{"error": "error", "timeout": "timeout"},
}


def recognises(start: str) -> bool:
    return start.startswith("<") and "<testsuite" in start


def read(data: bytes, options: ImportOptions, catalog: Catalog) -> Imported:
    try:
        root = ElementTree.fromstring(data.lstrip())
    except ElementTree.ParseError as error:
        raise BadDocument(f"line {error.position[0]}", f"not XML: {str(error).partition(':')[0]}.") from error
    except (DefusedXmlException, LookupError, ValueError) as error:
        raise BadDocument("body", f"XML that Opmatrix does not read: {str(error)[:200]}.") from error
    finder = OpFinder(options, catalog)
    results = [_result(test, finder, options) for test in root.iter("testcase")]
    if not results:
        raise BadDocument("body", "it has no <testcase>.")
    return Imported(runs={UNNAMED: Measured("junit", finder.domain, results)})


def _result(test: Element, finder: OpFinder, options: ImportOptions) -> Result:
    name, owner = test.get("name", "").strip(), test.get("classname", "").strip()
    case = case_name(name if owner in ("", name) else f"{owner}::{name}")
    # GoogleTest used to write a recorded property as an attribute.
    properties = test.attrib | {each.get("name", ""): each.get("value", "") for each in test.iter("property")}
    facts = finder.facts(name, owner, properties)
    outcome, cause = _outcome(test, case)
    if outcome == "skipped" and options.skips == "unsupported" and facts["op"] and _chose_to_skip(test):
        outcome = "unsupported"
    flaky = any(each.tag.startswith("flaky") for each in test)
    return Result(case=case, outcome=outcome, message=_message(test, cause), flaky=flaky, **facts)


def _outcome(test: Element, case: str) -> tuple[Outcome, Element | None]:
    by_tag: dict[str, Outcome] = {"error": "error", "failure": "fail", "skipped": "skipped"}
    for tag, outcome in by_tag.items():
        if (cause := test.find(tag)) is not None:
            return outcome, cause
    words = [test.get(name, "").strip().lower() for name in ("status", "result")]
    if unknown := [word for word in words if word not in _STATUSES]:
        raise BadDocument(f"testcase {case[:200]}", f"{unknown[0][:50]!r} is no status that Opmatrix knows.")
    return next((_STATUSES[word] for word in words if _STATUSES[word] != "pass"), "pass"), None


def _chose_to_skip(test: Element) -> bool:
    """Not a disabled test, an expected failure, or one that CTest could not start."""
    skip = test.find("skipped")
    if skip is None:
        return "skipped" in (test.get("result"), test.get("status"))
    if test.get("status") in ("notrun", "disabled"):
        return skip.get("message", "").startswith("SKIP_")
    return "xfail" not in skip.get("type", "")


def _message(test: Element, cause: Element | None) -> str:
    if cause is None:
        return ""
    summary, body = cause.get("message", "").strip(), (cause.text or "").strip()
    parts = [body] if summary in body else [summary, body]
    expected = "An expected failure." * ("xfail" in cause.get("type", ""))
    text = "\n".join(filter(None, (expected, *parts))) or test.findtext("system-out", "").strip()
    return text[:_LONGEST_MESSAGE]
