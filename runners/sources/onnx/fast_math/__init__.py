"""Probes for relaxed floating-point arithmetic."""
