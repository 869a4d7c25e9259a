"""The programs that measure the manual's figures. Run one with `python -m benchmarks.NAME`."""
