"""A core that skips the rows which cannot win."""
