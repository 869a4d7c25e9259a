"""JUnit XML, as pytest, GoogleTest, CTest, Catch2, nextest and Surefire write it. Its totals are ignored."""

import io
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from catalog.formats.imported import UNNAMED, Catalog, Imported, ImportOptions, Measured
from catalog.formats.naming import OpFinder, case_name
from runners.common.json_bytes import BadDocument
from runners.documents import OUTSIDE_TESTS, Outcome, Result

_LONGEST_MESSAGE = 4000
_LONGEST_SUITE_NAME = 800
_SUITE_TAGS = ("testsuites", "testsuite")
_FAILURE_TAGS: dict[str, Outcome] = {"error": "error", "failure": "fail"}
_ADVICE = "Run it again, or set partial to keep what it has."
_STATUSES: dict[str, Outcome] = {
    **dict.fromkeys(("", "run", "completed", "pass", "passed", "success", "ok"), "pass"),
    **dict.fromkeys(("fail", "failed", "failure"), "fail"),
    **dict.fromkeys(("notrun", "disabled", "skip", "skipped", "suppressed", "ignored", "pending"), "skipped"),
    "error": "error",
    "timeout": "timeout",
}


def has_tests(data: bytes) -> bool:
    """True if it is XML, in any encoding, with a suite or a test. It reads only as far as the first."""
    events = ElementTree.iterparse(io.BytesIO(data.lstrip()), events=["start"])
    try:
        return any(element.tag in (*_SUITE_TAGS, "testcase") for _, element in events)
    except (ElementTree.ParseError, DefusedXmlException, LookupError, ValueError):
        return False


def recognises(start: str) -> bool:
    """True if it begins like JUnit XML, even if the parser rejects it, so that `read` can say why."""
    return start.startswith("<") and "<testsuite" in start


def read(data: bytes, options: ImportOptions, catalog: Catalog) -> Imported:
    try:
        root = ElementTree.fromstring(data.lstrip())
    except ElementTree.ParseError as error:
        raise BadDocument(f"line {error.position[0]}", f"not XML: {str(error).partition(':')[0]}.") from error
    except (DefusedXmlException, LookupError, ValueError) as error:
        raise BadDocument("body", f"XML that Opmatrix does not read: {str(error)[:200]}.") from error
    finder = OpFinder(options, catalog)
    tests = _finished_tests(root, partial=options.partial)
    results = [_result(test, finder, options) for test in tests]
    if any(suite.get("name") in ("pytest", "pytest tests") for suite in (root, *root.findall("testsuite"))):
        results = _one_for_each_test(results)
    outside = list(_failures_outside_tests(root))
    if outside and not results and not options.partial:
        cause = (outside[0].message or "").partition("\n")[0][:200]
        raise BadDocument("testsuite", f"it failed, and ran no test: {cause!r}. {_ADVICE}")
    results += outside
    if not results:
        raise BadDocument("body", "it has no <testcase>.")
    return Imported(runs={UNNAMED: Measured("junit", finder.domain, results)})


def _failures_outside_tests(root: Element) -> Iterator[Result]:
    """Yields a case for each error or failure of a suite itself, as in its set-up. It belongs to no op."""
    for suite in (element for element in root.iter() if element.tag in _SUITE_TAGS):
        name = suite.get("name", "").strip()[:_LONGEST_SUITE_NAME]
        case = case_name(f"{name} {OUTSIDE_TESTS}")
        for cause in suite:
            if outcome := _FAILURE_TAGS.get(cause.tag):
                yield Result(case=case, op=None, outcome=outcome, message=_message(suite, cause))


def _finished_tests(root: Element, *, partial: bool) -> list[Element]:
    """Returns the tests that ran to their end. Only a partial run may have others."""
    tests = list(root.iter("testcase"))
    if not partial:
        _refuse_an_abandoned_run(tests)
    return [test for test in tests if not _is_cut_off(test)]


def _refuse_an_abandoned_run(tests: list[Element]) -> None:
    """Refuses a run that pytest gave up.

    It would stand for the whole suite, and leave later gates nothing to lose.
    """
    for number, test in enumerate(tests, 1):
        if _is_cut_off(test):
            raise BadDocument(
                f"testcase {number}", f"it has no name, as when pytest is interrupted. {_ADVICE}"
            )
        if _summary_of(test, "error") == "internal error":
            raise BadDocument(f"testcase {number}", f"pytest stopped with an internal error. {_ADVICE}")
    broken = [test for test in tests if _summary_of(test, "error") == "collection failure"]
    skipped = [test for test in tests if _summary_of(test, "skipped") == "collection skipped"]
    if broken and len(broken) + len(skipped) == len(tests):
        place = f"testcase {case_name(broken[0].get('name', ''))[:200]}"
        raise BadDocument(place, f"pytest could not collect it, and ran no test. {_ADVICE}")


def _is_cut_off(test: Element) -> bool:
    """True of the nameless test without an outcome that an interrupted pytest leaves."""
    has_name = "name" in test.attrib or "classname" in test.attrib
    return not has_name and _outcome(test, "")[0] == "pass"


def _summary_of(test: Element, tag: str) -> str:
    """Returns the message of the test's child with this tag, if it has one."""
    cause = test.find(tag)
    return "" if cause is None else cause.get("message", "")


def _one_for_each_test(results: list[Result]) -> list[Result]:
    """Keeps one result of each of pytest's tests: its first failure, or else its last.

    pytest's names are unique. It repeats one for a failed teardown, and for each try before the last. Such a
    try looks like a pass.
    """
    kept: dict[str, Result] = {}
    for result in results:
        if result.case not in kept or kept[result.case].outcome in ("pass", "skipped", "unsupported"):
            kept[result.case] = result
    return list(kept.values())


def _properties(test: Element) -> dict[str, set[str]]:
    found = defaultdict(set)
    for element in (*test.findall("properties/property"), *test.findall("property")):
        found[element.get("name", "").lower()].add(element.get("value", "").strip())
    # GoogleTest used to write a recorded property as an attribute.
    return {name.lower(): {value} for name, value in test.attrib.items()} | found


def _result(test: Element, finder: OpFinder, options: ImportOptions) -> Result:
    name, owner = test.get("name", "").strip(), test.get("classname", "").strip()
    case = case_name(name if owner in ("", name) else f"{owner}::{name}")
    properties = _properties(test)
    facts = finder.facts(name, owner, {key: min(values) for key, values in properties.items()})
    # Of a test that names two ops, or two types, nothing tells which one failed.
    several = {key for key, values in properties.items() if len(values) > 1}
    if several & {"op", "domain"}:
        facts = {"op": None}
    else:
        facts |= dict.fromkeys(several & facts.keys())
    outcome, cause = _outcome(test, case)
    if outcome == "skipped" and options.skips == "unsupported" and facts["op"] and _chose_to_skip(test):
        outcome = "unsupported"
    flaky = any(child.tag.startswith("flaky") for child in test)
    return Result(case=case, outcome=outcome, message=_message(test, cause), flaky=flaky, **facts)


def _outcome(test: Element, case: str) -> tuple[Outcome, Element | None]:
    """Returns the test's outcome, and the child that tells it, if one does."""
    by_tag: dict[str, Outcome] = {**_FAILURE_TAGS, "skipped": "skipped"}
    for tag, outcome in by_tag.items():
        cause = test.find(tag)
        if cause is not None:
            return outcome, cause
    words = [test.get(name, "").strip().lower() for name in ("status", "result")]
    if unknown := [word for word in words if word not in _STATUSES]:
        raise BadDocument(f"testcase {case[:200]}", f"{unknown[0][:50]!r} is no status that Opmatrix knows.")
    return next((_STATUSES[word] for word in words if _STATUSES[word] != "pass"), "pass"), None


def _chose_to_skip(test: Element) -> bool:
    """True if the test skipped itself.

    That is not so of a disabled test, an expected failure, or one that CTest could not start or pytest not
    import.
    """
    skip = test.find("skipped")
    if skip is None:
        return "skipped" in (test.get("result"), test.get("status"))
    if test.get("status") in ("notrun", "disabled"):
        return skip.get("message", "").startswith("SKIP_")
    return "xfail" not in skip.get("type", "") and not skip.get("message", "").startswith("could not import")


def _message(test: Element, cause: Element | None) -> str:
    if cause is None:
        return ""
    summary, body = cause.get("message", "").strip(), (cause.text or "").strip()
    parts = [body] if summary in body else [summary, body]
    if "xfail" in cause.get("type", ""):
        parts.insert(0, "An expected failure.")
    text = "\n".join(filter(None, parts)) or test.findtext("system-out", "").strip()
    return text[:_LONGEST_MESSAGE]
