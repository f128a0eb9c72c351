"""A core's commands as registers, for any bus."""
