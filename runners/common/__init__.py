"""Small helpers that every part of the runner, and the server, may use."""
