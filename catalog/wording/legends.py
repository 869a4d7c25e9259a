"""The symbols and meanings that legends give for supports, states and fast-math flags."""

from collections.abc import Mapping

from catalog.rules.declared import DeclaredState
from catalog.rules.support import SHOWN_SUPPORTS, ShownSupport
from runners.documents import FastMathFlag

SYMBOLS = {"full": "✓", "partial": "◐", "failing": "✕", "none": "⊘", "untested": "?", "unknown": "?"}
DECLARED_MEANINGS: Mapping[DeclaredState, str] = {
    "full": "without limits",
    "partial": "for some types, versions or forms",
    "none": "not claimed, or unavailable on its target",
    "unknown": "no declaration says",
}
FLAGS: Mapping[FastMathFlag, str] = {
    "NotNaN": "assumes that no value is NaN",
    "NotInf": "assumes that no value is infinite",
    "UnsignedZero": "ignores the sign of zero",
    "AllowReciprocal": "divides by multiplying with a reciprocal",
    "AllowContraction": "fuses operations",
    "AllowReassociation": "regroups operations",
    "AllowTransform": "makes other algebraic rewrites",
    "ReducedPrecision": "uses less precise intrinsics or types",
    "FlushSubnormals": "flushes subnormal numbers to zero",
}
SUPPORT_SYMBOLS: Mapping[str, str] = dict(zip(SHOWN_SUPPORTS, "✓◐≈!✕–=?", strict=True))
SUPPORT_MEANINGS: Mapping[ShownSupport, str] = {
    "works": "all cases pass",
    "limited": "some refused",
    "narrowed": "less range or precision",
    "buggy": "some cases fail",
    "broken": "fails throughout",
    "unsupported": "refused",
    "reference": "runs; others are held against it",
    "untested": "no evidence",
}


def meanings_for_a_legend(*, with_reference: bool) -> dict[ShownSupport, str]:
    return {
        support: meaning
        for support, meaning in SUPPORT_MEANINGS.items()
        if with_reference or support != "reference"
    }
