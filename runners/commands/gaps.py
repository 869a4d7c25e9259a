"""List the op versions and types that the sweep suite has no case for, and why."""

import argparse

from runners.common.terminal import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def execute(arguments: argparse.Namespace) -> None:
    # Late, so that other commands do not wait for ONNX.
    from runners.sources.onnx.sweep import cases_or_reason, triples
    from runners.sources.onnx.trials import versions_by_op

    all_triples = [triple for op in versions_by_op() for triple in triples(op)]
    uncovered: dict[tuple[str, int, str], list[str]] = {}
    for triple in all_triples:
        reason = cases_or_reason(triple)
        if isinstance(reason, str):
            schema = triple.version.schema
            uncovered.setdefault((schema.name, schema.since_version, reason), []).append(triple.dtype.name)
    for (op, version, reason), dtypes in uncovered.items():
        say(f"{op}-{version} ({', '.join(dtypes)}): {reason}")
    total = len(all_triples)
    covered = total - sum(map(len, uncovered.values()))
    say(f"{covered:,} of {total:,} (op, version, type) have cases ({covered / total:.1%}).")
