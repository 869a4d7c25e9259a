"""Pure functions, free of Django."""
