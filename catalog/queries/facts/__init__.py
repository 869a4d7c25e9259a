"""The frame of facts, built once for each change of the data, and what is worked out from it."""
