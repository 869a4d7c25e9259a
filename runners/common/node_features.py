"""The words for what one node of a model uses, shared by its need and by the case that measures it."""

from collections.abc import Iterator, Sequence

from onnx import AttributeProto, NodeProto, defs

from runners.common.onnx_types import element_name, features_of

HUGE = 2**31 - 1  # the least whole number that a phrase calls so
ML_DOMAIN = "ai.onnx.ml"  # its ops keep what a model has learnt in their attributes

_TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "stash_type", "precision", "softmax_precision")
_CHOICES = ("activation", "auto_pad", "mode", "direction")  # attributes that name one of a few things
_LONGEST_LIST = 10  # a longer one is a table, which may be what the model has learnt
_LONGEST_WORD = 100
_MOST_WORDS = 90  # a result holds 100, and its suite may add some


def node_features(schema: defs.OpSchema | None, node: NodeProto) -> list[str]:
    """Returns what the node uses, in the words of `explore`.

    Its optional inputs and changed attributes come first by name, and then values and phrases.
    For example: `axis`, `mode`, `axis=-1`, `mode=cubic`, `negative axis`, `the output Indices`.
    Floats, tensors and long lists are named without their values, so that no weight is told.
    """
    if schema is None:
        names = sorted(_plain(attribute.name) for attribute in node.attribute)
        phrases = [f"input {position}" for position, name in enumerate(node.input) if name and position]
        phrases += [f"output {position}" for position, name in enumerate(node.output) if name and position]
        attributes = [attribute for attribute in node.attribute if not is_free_text(None, attribute)]
    else:
        names = features_of(schema, node)
        phrases = _optional_outputs(schema, node)
        required = [name for name, formal in schema.attributes.items() if formal.required]
        attributes = [attribute for attribute in node.attribute if attribute.name in (*names, *required)]
    if node.op_type == "Constant":
        attributes = []  # they are its value
    if node.domain == ML_DOMAIN:
        attributes = [attribute for attribute in attributes if attribute.type != AttributeProto.INTS]
    attributes.sort(key=lambda attribute: _plain(attribute.name))
    values = [word for attribute in attributes for word in _value_words(attribute)]
    return list(dict.fromkeys(filter(None, [*names, *values, *phrases])))[:_MOST_WORDS]


def is_free_text(schema: defs.OpSchema | None, attribute: AttributeProto) -> bool:
    """True for a text of an op that ONNX does not know, which may be a path or a vocabulary."""
    return schema is None and attribute.type == AttributeProto.STRING and attribute.name not in _CHOICES


def number_phrases(name: str, numbers: Sequence[int]) -> Iterator[str]:
    """Yields what is special about the whole numbers of an attribute, or of an input such as `axes`."""
    if any(number < 0 for number in numbers):
        yield f"negative {name}"
    if any(abs(number) >= HUGE for number in numbers):
        yield f"huge {name}"


def _optional_outputs(schema: defs.OpSchema, node: NodeProto) -> list[str]:
    if len(node.output) <= schema.min_output:
        return []
    given = list(zip(schema.outputs, node.output, strict=False))
    return [f"the output {formal.name}" for formal, name in given[1:] if name]


def _value_words(attribute: AttributeProto) -> Iterator[str]:
    name = _plain(attribute.name)
    if attribute.type == AttributeProto.STRING:
        yield _plain(f"{name}={attribute.s.decode(errors='replace')}")
    elif attribute.type == AttributeProto.INT:
        yield f"{name}={_type_or_number(name, attribute.i)}"
        yield from number_phrases(name, [attribute.i])
    elif attribute.type == AttributeProto.INTS:
        if len(attribute.ints) <= _LONGEST_LIST:
            yield _plain(f"{name}={list(attribute.ints)}")
        yield from number_phrases(name, attribute.ints)


def _type_or_number(name: str, number: int) -> str:
    if name not in _TYPE_ATTRIBUTES:
        return str(number)
    try:
        return element_name(number)
    except KeyError:  # undefined, or newer than the onnx package
        return str(number)


def _plain(text: str | bytes) -> str:
    """Returns the text without spaces, since features are stored with ", " between them."""
    visible = (letter for letter in str(text)[: 2 * _LONGEST_WORD] if letter.isprintable() and letter != " ")
    return "".join(visible)[:_LONGEST_WORD]
