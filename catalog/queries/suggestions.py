"""What the search box offers: examples, a better spelling, and matches in other domains."""

from collections.abc import Sequence

import numpy as np

from catalog.common.spelling import nearest
from catalog.models import Op
from catalog.queries.choices import choices_in
from catalog.queries.facts.store import Facts
from catalog.queries.language import Or, Text, as_value, leaves
from catalog.queries.listing import ops_named_like, search_terms
from catalog.queries.matching import named_like
from catalog.queries.matrix import Matrix
from catalog.rules.support import SUPPORTS
from runners.common.dtypes import canonical_dtype
from runners.documents import FAILURES

_MATCHES_ELSEWHERE = 20


def examples(facts: Facts, slugs: Sequence[str] = ()) -> list[str]:
    """Returns queries that make sense in this domain, with these backends or else all."""
    if not facts.ops:
        return []
    name = as_value("conv" if named_like(facts, "conv").any() else facts.ops[0].name.lower())
    dtypes = choices_in(facts).dtypes
    if dtypes:
        name += f" type:{as_value('float16' if 'float16' in dtypes else dtypes[0])}"
    measured = [backend for backend in facts.backends_among(slugs) if backend.pk in facts.with_results]
    if not measured:
        return [name, "declared:full", "declared:partial,none"]
    failures = facts.remember("failures", lambda: _count_failures(facts))
    worst = max(measured, key=lambda backend: failures[facts.backend_index[backend.pk]])
    support = "buggy,broken" if failures[facts.backend_index[worst.pk]] else "works"
    return [name, f"{worst.slug}:{support}", "is:different" if len(measured) > 1 else "not any:runs"]


def query_meant(matrix: Matrix) -> str | None:
    """Returns the query with a correction of its first word that names no op, if there is a near one."""
    facts, source = matrix.facts, matrix.filters.query
    texts = (leaf for condition in matrix.query.conditions for leaf in leaves(condition))
    for word in (text.word for text in texts if isinstance(text, Text)):
        if named_like(facts, word.text).any():
            continue
        if meant := _meant(word.text.lower(), facts):
            return source[: word.start] + meant + source[word.end :]
    return None


def found_elsewhere(matrix: Matrix) -> list[Op]:
    """Returns the ops of other domains that the search names."""
    terms = search_terms(matrix.filters.q)
    for condition in matrix.query.conditions:
        alternatives = condition.operands if isinstance(condition, Or) else [condition]
        terms += [text.word.text.lower() for text in alternatives if isinstance(text, Text)]
    return ops_named_like(terms, outside=matrix.facts.domain)[:_MATCHES_ELSEWHERE] if terms else []


def _count_failures(facts: Facts) -> list[int]:
    """Counts each backend's failing rows in the frame, by its index."""
    fails = np.array([cases.is_evidence and cases.outcome in FAILURES for cases in facts.kinds], bool)
    backends = facts.frame["backend"].to_numpy()[fails[facts.frame["kind"].to_numpy()]]
    return list(np.bincount(backends, minlength=len(facts.backends)))


def _meant(text: str, facts: Facts) -> str | None:
    """Returns the query that a bare word may stand for: a support, a type, a backend or a near op."""
    if text in SUPPORTS:
        return f"any:{text}"
    if canonical_dtype(text) in choices_in(facts).dtypes:
        return f"type:{canonical_dtype(text)}"
    for backend in facts.backends:
        if text in backend.slug:
            return f"{backend.slug}:runs"
    name = nearest(text, (op.name for op in facts.ops))
    return name and as_value(name)
