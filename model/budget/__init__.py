"""Placing a fixed number of boxes for accuracy."""
