"""Simulation of the emitted Verilog, and its comparison with the model."""
