"""The catalog of the installed `onnx` package."""
