"""Writes the pages out as a static site."""
