"""ONNX's own node cases, under their own names and tolerances."""
