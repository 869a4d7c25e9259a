"""Finds the node or the fusion that makes a model go wrong on a backend."""
