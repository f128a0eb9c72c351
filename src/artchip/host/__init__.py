"""The driver that talks to a chip, simulated or on a serial port."""
