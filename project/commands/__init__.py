"""The commands that need the database. Those that do not are in `runners.commands`."""
