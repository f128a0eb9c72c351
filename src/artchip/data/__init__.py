"""Readers and writers for tables and rasters."""
