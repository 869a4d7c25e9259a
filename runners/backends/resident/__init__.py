"""How each runtime runs a model whose tensors stay on the device, for timing.

Each `keep_on_device` gives three functions: one starts a run, one waits for the device, and one reads the
outputs. `reproduce` copies these files into its scripts, so they import nothing of ours.
"""
