"""The ART networks that have no core. They compute in floating point."""
