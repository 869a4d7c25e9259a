"""A worker: what it offers, how it keeps a job, and how it hands the result in."""
