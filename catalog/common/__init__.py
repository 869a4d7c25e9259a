"""Small helpers for text and time that any layer of the server may use."""
