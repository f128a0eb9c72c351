"""The sensor front end on a chip, and the wrappers that put it before a core."""
