"""The errors that users can act on. Each message names the cause and the cure."""


class InputError(ValueError):
    """Bad data, a bad parameter, or a design that cannot fit. Commands exit with status 2."""


class CheckError(RuntimeError):
    """A check failed: a mismatch, missed timing or a broken link. Commands exit with status 1."""


class ToolError(RuntimeError):
    """An outside tool is missing or failed. Commands exit with status 2."""
