"""Measures backends and sends reports. Imports neither Django nor the catalog."""
