"""A core whose weights are folded into logic. It only classifies."""
