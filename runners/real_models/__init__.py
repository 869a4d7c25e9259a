"""A user's own model: its inputs, the trusted value of each tensor, and pieces cut out of it."""
