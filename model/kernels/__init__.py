"""The search and learning, compiled by Numba."""
