"""PyTorch's own ops. Only `cases`, `requests`, `summary`, `recipes` and `large_cases` load in the parent."""
