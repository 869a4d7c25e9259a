"""From the database to frames and rows. A page and its API route share one query."""
