"""Fuzzy ARTMAP's map field, the design that tags replace."""
