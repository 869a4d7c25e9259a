"""Child processes, deadlines, restarts and device locks. It knows no suite."""
