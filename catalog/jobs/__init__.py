"""A job's life. The Job row is the truth, so a doubled message or a late worker is harmless."""
