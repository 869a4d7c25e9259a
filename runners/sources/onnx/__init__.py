"""ONNX's own node cases, and those that we generate for its ops."""
