"""Calls of PyTorch's own functions, on any device, eagerly or under a compiler.

`reproduce` copies all files here but `adapter` and `refusals` into its script, so they need only torch.
"""
