"""Hundreds of narrow lanes, with wires to neighbours only."""
