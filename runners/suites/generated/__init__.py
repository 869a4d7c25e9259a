"""Seeded cases with known answers, for any op version and type. `sweep` and `determinism` use them."""
