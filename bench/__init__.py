"""Benchmarks. `python -m bench` runs them and rewrites docs/benchmarks.md."""
