"""Verilog compiled to a shared library, and driven a batch at a time."""
