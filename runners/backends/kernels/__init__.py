"""The adapter for a team's own kernels. Nothing here loads ONNX.

`reproduce` copies `guards.py`, `calls.py` and `importing.py`, so they import only what is copied too.
"""
