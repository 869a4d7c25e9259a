"""Parses the query language of the search box. What its words name is for `queries.matching` to say."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken
from lark.lark import PostLex

from runners.common.json_bytes import BadDocument

SETTINGS = ("type", "opset")  # these choose the cases for the whole query, and test no op
MAX_DEPTH = 30

_QUOTED = r'"[^"]*"'
_VALUE = rf'{_QUOTED}|[^\s(),":]+(?![^\s(),":]*:)'  # a word before a colon begins the next field
_GRAMMAR = rf"""
    ?start: either
    ?either: both ((_OR | _COMMA) both)*
    ?both: operand (_AND? operand)*
    ?operand: _NOT operand -> negation
            | _OPEN either _CLOSE
            | FIELD -> field
            | (WORD | QUOTED) -> text

    // Two colons are part of a name, as in aten::add.
    FIELD.2: /[\w.*-]+:(?!:)(\s*({_VALUE})(,({_VALUE}))*)?/
    WORD: /[^\s(),"]+/
    QUOTED: /{_QUOTED}/
    _COMMA: ","
    _OPEN: "("
    _CLOSE: ")"
    %declare _OR _AND _NOT
    %ignore /\s+/
"""
_KEYWORDS = {"or": "_OR", "and": "_AND", "not": "_NOT"}
_PLAIN_QUOTES = str.maketrans("“”„", '"""')  # as phones type them


@dataclass(frozen=True)
class Word:
    """A piece of the query, and where it stands."""

    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Text:
    """A condition without a prefix, such as `conv`."""

    word: Word


@dataclass(frozen=True)
class Field:
    """A condition with a prefix, such as `type:float16`."""

    prefix: Word
    value: Word

    @property
    def name(self) -> str:
        return self.prefix.text.lower()


@dataclass(frozen=True)
class Not:
    operand: "Condition"


@dataclass(frozen=True)
class And:
    operands: Sequence["Condition"]


@dataclass(frozen=True)
class Or:
    operands: Sequence["Condition"]


Condition: TypeAlias = Text | Field | Not | And | Or


@dataclass(frozen=True)
class Query:
    """A parsed query, with the terms that choose cases set apart from those that test an op."""

    conditions: Sequence[Condition] = ()  # all must hold
    settings: Sequence[Field] = ()


class QueryMistake(BadDocument):
    """Points at a word of the query, and may offer another in its place."""

    def __init__(self, word: Word, problem: str, meant: str | None = None) -> None:
        self.word, self.explanation, self.meant = word, problem, meant
        offer = f" Did you mean {meant}?" if meant else ""
        super().__init__("query", f"{problem}{offer} (At character {word.start + 1}.)")


def parse_query(source: str) -> Query:
    """Returns the query that the text spells, or raises QueryMistake."""
    if not source.replace(",", "").strip():
        return Query()
    try:
        condition = _PARSER.parse(source.translate(_PLAIN_QUOTES))
    except UnexpectedCharacters as error:
        start = error.pos_in_stream or 0
        raise QueryMistake(Word('"', start, start + 1), "This quotation mark is never closed.") from None
    except UnexpectedToken as error:
        raise _misplaced(error.token, error.expected) from None
    _check_depth(condition, source)  # type: ignore[arg-type]
    conditions, settings = [], []
    for part in _conjuncts(condition):  # type: ignore[arg-type]
        if isinstance(part, Field) and part.name in SETTINGS:
            settings.append(part)
        else:
            _refuse_settings_within(part)
            conditions.append(part)
    return Query(conditions, settings)


def leaves(condition: Condition) -> Iterator[Text | Field]:
    """Yields the texts and fields in a condition, from left to right."""
    if isinstance(condition, Text | Field):
        yield condition
    for operand in _operands(condition):
        yield from leaves(operand)


def as_value(text: str) -> str:
    """Returns the text, quoted if it must be to stand in a query."""
    return text if re.fullmatch(r'[^\s(),":]+', text) and text.lower() not in _KEYWORDS else f'"{text}"'


def as_source(condition: Condition) -> str:
    """Returns text that parses to the condition."""
    if isinstance(condition, Text):
        return as_value(condition.word.text)
    if isinstance(condition, Field):
        return f"{condition.name}:{as_value(condition.value.text)}"
    if isinstance(condition, Not):
        return f"not {as_source(condition.operand)}"
    joint = ", " if isinstance(condition, Or) else " "
    return f"({joint.join(map(as_source, condition.operands))})"


def _operands(condition: Condition) -> Sequence[Condition]:
    if isinstance(condition, And | Or):
        return condition.operands
    return [condition.operand] if isinstance(condition, Not) else []


def _conjuncts(condition: Condition) -> Iterator[Condition]:
    """Yields the parts that must all hold, with nested `and`s flattened."""
    if isinstance(condition, And):
        for operand in condition.operands:
            yield from _conjuncts(operand)
    else:
        yield condition


def _check_depth(condition: Condition, source: str) -> None:
    level = [condition]
    for _ in range(MAX_DEPTH):
        level = [operand for parent in level for operand in _operands(parent)]
    if level:
        raise QueryMistake(Word(source, 0, len(source)), f"It is nested more than {MAX_DEPTH} deep.")


def _refuse_settings_within(condition: Condition) -> None:
    for leaf in leaves(condition):
        if isinstance(leaf, Field) and leaf.name in SETTINGS:
            raise QueryMistake(
                Word(leaf.prefix.text, leaf.prefix.start, leaf.value.end),
                f"A query has one {leaf.name} throughout, so {leaf.name}: cannot stand under “or”, “not” or "
                "a comma. Put alternatives in parentheses, and an op named Not or Or in quotes.",
            )


def _misplaced(token: Token, expected: set[str]) -> QueryMistake:
    """Explains a token that the grammar does not allow.

    At the end of the query, the token has the place of the last one.
    """
    word = _word(token)
    if token.type != "$END":
        hint = " To search for it, put it in quotes." if token.lower() in _KEYWORDS else ""
        return QueryMistake(word, f"“{token}” cannot stand here.{hint}")
    if "_CLOSE" in expected:
        return QueryMistake(word, "A closing parenthesis is missing after this.")
    return QueryMistake(word, "Something must follow this. To search for it, put it in quotes.")


def _word(token: Token) -> Word:
    return Word(token.strip('"'), token.start_pos or 0, token.end_pos or 0)


class _Keywords(PostLex):
    """Tells keywords from the ops named Not, Or and And, and drops stray commas."""

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        tokens = list(stream)
        # The query's ends act as commas do.
        types = ["_COMMA", *(token.type for token in tokens), "_COMMA"]
        last = "_OPEN"
        for index, token in enumerate(tokens):
            before, after = types[index], types[index + 2]
            if token.type == "_COMMA" and (last == "_OPEN" or after in ("_COMMA", "_CLOSE")):
                continue
            is_alone = before in ("_COMMA", "_OPEN") and after in ("_COMMA", "_CLOSE")
            is_keyword = token.type == "WORD" and token.lower() in _KEYWORDS and not is_alone
            last = _KEYWORDS[token.lower()] if is_keyword else token.type
            yield token.update(type=last)


class _Conditions(Transformer[Token, Condition]):
    """Builds the conditions. Each method is named after a rule of the grammar."""

    def either(self, operands: list[Condition]) -> Condition:
        return Or(operands)

    def both(self, operands: list[Condition]) -> Condition:
        return And(operands)

    def negation(self, operands: list[Condition]) -> Condition:
        return Not(operands[0])

    def text(self, tokens: list[Token]) -> Condition:
        return Text(_word(tokens[0]))

    def field(self, tokens: list[Token]) -> Condition:
        """Reads a prefix with its values. `any:buggy,broken` is `any:buggy or any:broken`."""
        (token,) = tokens
        name, _, listed = token.partition(":")
        start = token.start_pos or 0
        prefix, offset = Word(name, start, start + len(name)), start + len(name) + 1
        fields = [
            Field(prefix, Word(value[0].strip('"'), offset + value.start(), offset + value.end()))
            for value in re.finditer(_VALUE, listed)
        ]
        if not fields:
            return Field(prefix, Word("", offset, offset))
        return fields[0] if len(fields) == 1 else Or(fields)


_PARSER = Lark(_GRAMMAR, parser="lalr", lexer="basic", postlex=_Keywords(), transformer=_Conditions())
