"""The server's commands, and `faults`, which reads files as the server does. See also `runners.commands`."""
