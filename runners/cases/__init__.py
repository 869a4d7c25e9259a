"""A case, what it expects, and the one comparison. Nothing here knows a kind of program."""
