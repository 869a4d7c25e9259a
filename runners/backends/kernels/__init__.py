"""The adapter for a team's own kernels. Nothing here loads ONNX.

`reproduce` copies `guards.py` and `calls.py` into its scripts, so they import only what is copied too.
"""
