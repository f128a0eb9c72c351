"""The command line. It only wires the other packages together."""
