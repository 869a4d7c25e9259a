"""Watched models against the backends' current evidence."""
