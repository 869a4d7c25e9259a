"""The Django app: ops, runs, the tables derived from them, and the pages and API over those."""
