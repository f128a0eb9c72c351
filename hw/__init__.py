"""Amaranth components, and the translation of a model into a core."""
