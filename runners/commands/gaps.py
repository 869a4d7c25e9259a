"""List the op versions and types that the sweep suite has no case for, and why."""

import argparse

from runners.common.terminal import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def execute(arguments: argparse.Namespace) -> None:
    # Late, so that other commands do not wait for ONNX.
    from runners.sources.onnx.sweep import cases_or_reason, triples
    from runners.sources.onnx.trials import versions_by_op

    every = [triple for op in versions_by_op() for triple in triples(op)]
    left: dict[tuple[str, int, str], list[str]] = {}
    for triple in every:
        if isinstance(excuse := cases_or_reason(triple), str):
            schema = triple.version.schema
            left.setdefault((schema.name, schema.since_version, excuse), []).append(triple.dtype.name)
    for (op, version, excuse), dtypes in left.items():
        say(f"{op}-{version} ({', '.join(dtypes)}): {excuse}")
    covered = len(every) - sum(map(len, left.values()))
    say(f"{covered:,} of {len(every):,} (op, version, type) have cases ({covered / len(every):.1%}).")
