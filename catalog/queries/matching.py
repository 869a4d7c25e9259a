"""Says which ops a query keeps."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from catalog.common.spelling import nearest
from catalog.common.wildcards import matches
from catalog.queries.choices import choices_in
from catalog.queries.facts.store import Facts
from catalog.queries.facts.support import Mask
from catalog.queries.filters import Filters
from catalog.queries.language import (
    SETTINGS,
    And,
    Condition,
    Field,
    Not,
    Query,
    QueryMistake,
    Text,
    Word,
    leaves,
)
from catalog.queries.layers import Layers
from catalog.rules import determinism
from catalog.rules.declared import DECLARED_STATES
from catalog.rules.findings import KINDS
from catalog.rules.support import RUNNING, SUPPORTS
from runners.common.dtypes import canonical_dtype, is_known_dtype
from runners.contracts import costs
from runners.contracts.contract import CHOICES
from runners.documents import MAX_NUMBER

_RUNS = "runs"  # any support that counts toward the headline
_ABOUT_OPS = ("category", "effect")  # the prefixes that ask nothing of a backend
_CHOICES_NAMED = 10


def with_settings(filters: Filters, query: Query, facts: Facts) -> Filters:
    """Returns the filters, with the query's `type:` and `opset:` applied."""
    for setting in query.settings:
        if setting.name == "type":
            dtype = _dtype_named(setting.value, facts)
            _refuse_a_second(setting, filters.dtype or None, dtype)
            filters = replace(filters, dtype=dtype)
        else:
            opset = _opset_named(setting.value)
            _refuse_a_second(setting, filters.opset, opset)
            filters = replace(filters, opset=opset)
    return filters


def is_about_ops(condition: Condition) -> bool:
    """True if the condition holds or fails whatever the backends do."""
    return all(isinstance(leaf, Text) or leaf.name in _ABOUT_OPS for leaf in leaves(condition))


def named_like(facts: Facts, text: str) -> Mask:
    """Marks the ops whose name or alias holds the text, in any letter case."""
    names = facts.remember("search names", lambda: ["\0".join(op.names).lower() for op in facts.ops])
    wanted = text.lower()
    return np.array([wanted in name for name in names], bool)


class Matcher:
    """Evaluates a query's conditions. Each prefix has a method that marks the ops which it keeps."""

    def __init__(self, layers: Layers) -> None:
        self._layers, self._facts = layers, layers.facts
        self._tests: Mapping[str, Callable[[Word], Mask]] = {
            "any": lambda word: self._on_some(word, layers.shown_backends),
            "all": lambda word: np.asarray(self._supported(word, layers.shown_backends).all(axis=1)),
            "is": self._is_different,
            "category": self._category,
            "effect": self._effect,
            "determinism": self._determinism,
            "cost": self._cost,
            "finding": self._finding,
            "declared": self._declared,
        }

    def kept_by(self, condition: Condition) -> Mask:
        if isinstance(condition, Text):
            return named_like(self._facts, condition.word.text)
        if isinstance(condition, Field):
            if condition.name == "is" and condition.value.text.lower() in SUPPORTS:
                raise QueryMistake(condition.prefix, "A support follows a backend, any or all.", "any")
            if test := self._tests.get(condition.name):
                return test(condition.value)
            return self._on_some(condition.value, self._backends_named(condition.prefix))
        if isinstance(condition, Not):
            return ~self.kept_by(condition.operand)
        operands = np.array([self.kept_by(operand) for operand in condition.operands])
        return np.asarray(operands.all(axis=0) if isinstance(condition, And) else operands.any(axis=0))

    def _backends_named(self, prefix: Word) -> list[int]:
        """Returns the shown backends that the prefix matches, or else any others that it does."""
        slugs = [backend.slug for backend in self._facts.backends]
        named = [index for index, slug in enumerate(slugs) if matches(prefix.text.lower(), slug)]
        if not named:
            problem = f"“{prefix.text}” is no backend and no prefix."
            problem += " Ask about a backend as in NAME:works, or put text in quotes to search for it."
            choices = [*slugs, *self._tests, *SETTINGS]
            begun = [slug for slug in slugs if slug.startswith(prefix.text.lower())]
            raise QueryMistake(prefix, problem, begun[0] if begun else nearest(prefix.text, choices))
        return [index for index in named if index in self._layers.shown_backends] or named

    def _on_some(self, word: Word, backends: Sequence[int]) -> Mask:
        return np.asarray(self._supported(word, backends).any(axis=1))

    def _supported(self, word: Word, backends: Sequence[int]) -> Mask:
        """Says, by op and each of these backends, whether some type has the named support."""
        name = _one_of(word, [*SUPPORTS, _RUNS], "support")
        supports = RUNNING if name == _RUNS else (name,)
        wanted = [index for index, support in enumerate(SUPPORTS) if support in supports]
        return np.asarray(self._layers.support.seen[:, backends][..., wanted].any(axis=2))

    def _is_different(self, word: Word) -> Mask:
        _one_of(word, ["different"], "word for is:")
        layers = self._layers
        claiming = layers.declaring_backends if layers.compares_claims else []
        claims = layers.declared_states[:, claiming]
        claims_differ: Mask = (claims != claims[:, :1]).any(axis=1)
        return layers.support.differing(layers.measured_backends) | claims_differ

    def _category(self, word: Word) -> Mask:
        """Marks the ops of the category with this whole name, or else with this in its name."""
        categories, wanted = choices_in(self._facts).categories, word.text.lower()
        named = [name for name in categories if wanted == name.lower()]
        if wanted and not named:
            named = [name for name in categories if wanted in name.lower()]
        if not named:
            raise _none_of(word, categories, "category")
        return np.array([op.category_name in named for op in self._facts.ops], bool)

    def _effect(self, word: Word) -> Mask:
        effect = _one_of(word, CHOICES["side_effect"], "side effect")
        return np.array([op.side_effect == effect for op in self._facts.ops], bool)

    def _determinism(self, word: Word) -> Mask:
        name = _one_of(word, determinism.CLASSES, "determinism class")
        cells = self._layers.repeatability.items()
        return self._ops_of(cell for cell, seen in cells if seen.observed_class == name)

    def _cost(self, word: Word) -> Mask:
        name = _one_of(word, [*costs.CLASSES, costs.UNKNOWN], "cost class")
        return self._ops_of(cell for cell, cost in self._layers.costs.items() if cost.name == name)

    def _finding(self, word: Word) -> Mask:
        kind = _one_of(word, [*KINDS, "any"], "kind of finding")
        found = self._layers.has_finding[:, self._layers.shown_backends]
        return np.asarray(
            found.any(axis=(1, 2)) if kind == "any" else found[..., KINDS.index(kind)].any(axis=1)
        )

    def _declared(self, word: Word) -> Mask:
        names: list[str] = list(DECLARED_STATES)
        state = names.index(_one_of(word, names, "declared state"))
        return np.asarray((self._layers.declared_states[:, self._layers.shown_backends] == state).any(axis=1))

    def _ops_of(self, cells: Iterable[tuple[int, int]]) -> Mask:
        found = np.zeros(len(self._facts.ops), bool)
        found[[op for op, _ in cells]] = True
        return found


def _one_of(word: Word, choices: Sequence[str], what: str) -> str:
    """Returns the choice that the word names, in any letter case, and with or without hyphens."""

    def plain(text: str) -> str:
        return "".join(filter(str.isalnum, text.lower()))

    for choice in choices:
        if plain(choice) == plain(word.text):
            return choice
    raise _none_of(word, choices, what)


def _none_of(word: Word, choices: Sequence[str], what: str) -> QueryMistake:
    """Returns the mistake to raise for a word that is none of the choices."""
    problem = f"“{word.text}” is no {what}." if word.text else f"A {what} must follow the colon."
    listed = ", ".join(choices[:_CHOICES_NAMED]) + ("…" if len(choices) > _CHOICES_NAMED else ".")
    return QueryMistake(word, f"{problem} Use one of: {listed}", nearest(word.text, choices))


def _dtype_named(word: Word, facts: Facts) -> str:
    known, usual = choices_in(facts).known_dtypes, canonical_dtype(word.text)
    if word.text in known:
        return word.text
    for dtype in known:
        if canonical_dtype(dtype) == usual:
            return dtype
    if is_known_dtype(usual):
        return usual
    raise _none_of(word, known, "type")


def _opset_named(word: Word) -> int:
    if not (word.text.isdecimal() and int(word.text) <= MAX_NUMBER):
        raise QueryMistake(word, "An opset is a whole number, as in opset:17.")
    return int(word.text)


def _refuse_a_second(setting: Field, first: object, second: object) -> None:
    if first not in (None, second):
        problem = f"The {setting.name} is already {first}, and there is one throughout the query and filters."
        raise QueryMistake(setting.value, problem)
