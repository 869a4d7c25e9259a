"""Einstein summation: equations of every kind, and the ways to write each."""

from runners.sources.onnx.spaces.registry import Arguments, OpPicker, space
from runners.sources.onnx.tensor_picker import Shape

_ELLIPSIS = "..."
_EQUATIONS = (
    # One operand
    "ij->ji",
    "i->i",
    "ijk->kij",
    "i->",
    "ij->j",
    "ijk->ki",
    "ii->i",
    "ii->",
    "iji->ji",
    "iii->i",
    "iijj->ji",
    "->",
    # Two
    "ij,jk->ik",
    "ij,kj->ki",
    "i,i->",
    "i,j->ij",
    "ij,ij->ij",
    "ij,ji->i",
    "ij,j->i",
    "ij,k->jk",
    "ij,->ji",
    "bij,bjk->bik",
    "ibj,kjb->kbi",
    "bihd,bjhd->bhij",
    "ijk,kjl->li",
    "ijk,jl->i",
    "ii,ij->j",
    "ij,jkk->ki",
    # More
    "ij,jk,kl->il",
    "i,ij,j->",
    "ij,ik,il->jkl",
    "ij,kl,jk->li",
    "i,j,i,j->j",
)
_SPELLINGS = {
    "lower case": {},
    "upper case": str.maketrans("bdhijkl", "BDHIJKL"),
    "both cases": str.maketrans("ijkl", "aAzZ"),
    "letters out of order": str.maketrans("ijkl", "zyxw"),
}


def _with_ellipsis(term: str, place: str) -> str:
    position = {"first": 0, "last": len(term), "inside": min(len(term), 1)}[place]
    return term[:position] + _ELLIPSIS + term[position:]


def _note_traits(pick: OpPicker, terms: list[str]) -> None:
    if any(len(set(term)) < len(term) for term in terms):
        pick.note("a diagonal")
    if "" in terms:
        pick.note("a scalar operand")
    if len(terms) > 1:
        pick.note("two operands" if len(terms) == 2 else "three or more operands")


def _add_ellipses(pick: OpPicker, terms: list[str], shapes: list[Shape], place: str) -> None:
    """Adds an ellipsis to the terms and its axes to their shapes, in place."""
    pick.note("an ellipsis")
    batch: Shape = (2, 3)[: pick.choice("ellipsis axes", [1, 2, 0], "free")]
    others = pick.choice("other operands", ["same", "broadcast", "first broadcast", "no ellipsis"], "free")
    if len(terms) > 1 and others != "same":
        pick.note("an operand without the ellipsis" if others == "no ellipsis" else "a broadcast")
    for index, (term, shape) in enumerate(zip(terms, shapes, strict=True)):
        if index and others == "no ellipsis":
            continue
        is_broadcast = len(terms) > 1 and others == ("broadcast" if index else "first broadcast")
        terms[index] = _with_ellipsis(term, place)
        position = terms[index].index(_ELLIPSIS)
        added = (1,) * len(batch) if is_broadcast else batch
        shapes[index] = (*shape[:position], *added, *shape[position:])


@space("Einsum", specials=("large values",))
def einsum(pick: OpPicker) -> Arguments:
    left, _, output = pick.choice("equation", _EQUATIONS).partition("->")
    terms = left.split(",")
    _note_traits(pick, terms)
    sizes = {letter: pick.size(f"size {letter}", most=4) for letter in sorted(set(left) - {","})}
    if "j" in sizes and pick.flag("long j", "free") and left.count("j") <= len(terms):
        sizes["j"] = pick.size("long size", 7, 33)
    empty = pick.choice("empty", [None, "i", "j"], "rare")
    if empty in sizes:
        sizes[empty] = 0
    shapes = [tuple(sizes[letter] for letter in term) for term in terms]
    if place := pick.choice("ellipsis", [None, None, "first", "last", "inside"]):
        _add_ellipses(pick, terms, shapes, place)
        output = _with_ellipsis(output, pick.choice("ellipsis in the output", ["first", "last"], "free"))
    equation = ",".join(terms)
    if equation and pick.flag("implicit"):
        pick.note("an implicit output")
    else:
        equation += f"->{output}"
    spelling = pick.choice("spelling", _SPELLINGS)
    if spelling != "lower case":
        equation = equation.translate(_SPELLINGS[spelling])
        pick.note(spelling)
    if pick.flag("spaces", "rare"):
        equation = " " + equation.replace(",", " , ").replace("->", " -> ").replace(_ELLIPSIS, " ... ")
        pick.note("spaces in the equation")
    operands = [pick.tensor(f"operand {index}", shape) for index, shape in enumerate(shapes)]
    return Arguments(*operands, equation=equation)
