"""What a set of ops, in a set of types, needs of a target."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from catalog.models import Op, OpVersion
from catalog.queries.claims import needs_by_type, needs_of
from catalog.rules.availability import MergedNeeds, TargetNeed, merge, type_needs
from catalog.rules.capabilities import Vocabulary
from catalog.rules.op_versions import TypedVersion, deprecated_since, is_only_a_side_type, version_needs
from runners.common.dtypes import canonical_dtype


class OpNeeds:
    """The needs of some ops in some types."""

    def __init__(self, ops: Sequence[Op], dtypes: Sequence[str], vocabulary: Vocabulary) -> None:
        self._ops, self._dtypes, self._vocabulary = ops, dtypes, vocabulary
        self._versions = _typed_versions(ops)
        self._taken_by_any = {dtype for dtype in dtypes if any(self._takes(op, dtype) for op in ops)}

    def merged(self, *, with_bounds: bool) -> MergedNeeds:
        """Merges the needs of all the ops and types.

        Without bounds, it leaves out the versions in which the ops came, changed and were deprecated.
        """
        by_op, by_op_and_type = {}, {}
        for op in self._ops:
            of_op = self._version_needs(op, None, with_bounds=with_bounds)
            by_op[op.name] = [*of_op, *needs_of(op, self._vocabulary)]
            stated = needs_by_type(op, self._vocabulary)
            for dtype in self._dtypes:
                of_type = self._version_needs(op, dtype, with_bounds=with_bounds)
                further = [need for need in of_type if need not in of_op]
                by_op_and_type[f"{op} on {dtype}"] = [*further, *stated.get(dtype, ())]
        by_type = {dtype: type_needs(dtype, self._vocabulary) for dtype in self._dtypes}
        return merge(by_op | by_type | by_op_and_type)

    def warnings_about(self, op: Op) -> Iterator[str]:
        versions = self._versions[op.pk]
        if op.added_by_upload:
            yield f"Nobody has said what {op} needs: an upload added it."
        if op.retired:
            yield f"{op} is retired: {op.domain} no longer has it."
        since = deprecated_since(versions)
        if since is not None:
            yield f"{op} is deprecated from version {since} on."
        for dtype in self._dtypes:
            if self._is_for_other_ops(op, dtype):
                yield f"{op} does not take {dtype}, which is judged only for the ops that do."
            elif is_only_a_side_type(versions, dtype):
                yield f"{op} has {dtype} in an output, further input or container, and not as its main type."

    def _version_needs(self, op: Op, dtype: str | None, *, with_bounds: bool) -> list[TargetNeed]:
        if dtype and self._is_for_other_ops(op, dtype):
            return []
        needs = version_needs(self._versions[op.pk], dtype)
        return [need for need in needs if with_bounds or need.version is None]

    def _is_for_other_ops(self, op: Op, dtype: str) -> bool:
        """True if the op does not take the type, and another of the ops does.

        A model of Conv and Reshape has int64, though Conv takes none.
        """
        return dtype in self._taken_by_any and not self._takes(op, dtype)

    def _takes(self, op: Op, dtype: str) -> bool:
        versions = self._versions[op.pk]
        return not versions or any(version.takes(dtype) for version in versions)


def _typed_versions(ops: Sequence[Op]) -> dict[int, list[TypedVersion]]:
    """Returns the ops' versions by op id, oldest first."""
    versions: dict[int, list[TypedVersion]] = defaultdict(list)
    for stored in OpVersion.objects.filter(op__in=ops).defer("documentation"):
        main_types = set(map(canonical_dtype, stored.dtypes))
        versions[stored.op_id].append(
            TypedVersion(stored.since, stored.deprecated, main_types, _signature_types(stored))
        )
    return versions


def _signature_types(version: OpVersion) -> set[str]:
    """Returns the types in a signature such as `(x: T, axes?: int64) → y: T`.

    A sequence counts as its elements too.
    """
    words = re.findall(r": (\w+)", version.signature)
    allowed = {name for word in words for name in version.types.get(word, [word])}
    elements = {word for name in allowed for word in re.findall(r"\w+", name)}
    return set(map(canonical_dtype, allowed | elements))
