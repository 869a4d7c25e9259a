"""A pytest test for each op and type: pytest examples/test_numpy_kernels.py"""

from numpy_kernels import fast

test_ops = fast.pytest()
