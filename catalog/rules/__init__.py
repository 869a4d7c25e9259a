"""Judgements of evidence, such as support, findings, floors and gates. Pure functions, free of Django."""
