"""One module for each command of `opmatrix manage`."""
