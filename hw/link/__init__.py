"""A core behind a UART."""
