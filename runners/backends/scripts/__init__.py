"""What `reproduce` copies into a script: a runtime's `load`, and the checks.

They import of ours only what is copied with them. `load` gives two functions of the inputs: one runs the
model, and the other is the runtime's `keep_on_device`.
A tensor of a type that NumPy lacks is a dict of its packed bytes, ONNX element type and shape.
"""
