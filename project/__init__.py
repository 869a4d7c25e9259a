"""Settings, URLs, WSGI and the `opmatrix` command."""
