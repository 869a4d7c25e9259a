"""Badges, tables and summaries for other sites. Uploaded text stays text in all of them."""
