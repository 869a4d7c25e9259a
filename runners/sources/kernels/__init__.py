"""Cases for a team's own ops, from their input functions and references. That code runs only in a child."""
