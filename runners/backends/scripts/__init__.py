"""What `reproduce` copies into a script: a runtime's `load`, and the check. They import nothing of ours.

A tensor of a type that NumPy lacks is a dict of its packed bytes, ONNX element type and shape.
"""
