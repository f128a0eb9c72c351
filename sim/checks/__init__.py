"""Proofs, coverage and planted faults."""
