"""The FPGA tools, and what goes around a design on its way through them."""
