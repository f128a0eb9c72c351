"""Keeping a core's nodes in SPI flash. docs/flash.md describes the format."""
