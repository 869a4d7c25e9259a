"""Makes runs and reproductions, from a backend, a suite and sandboxes."""
