"""The choices that make one network differ from another."""

from dataclasses import dataclass

from artchip.model.format import Format

DYNAMICS = ("flying", "flying-minus", "fixed", "free", "floating")
MEMORIES = ("tags", "stacks")
COMMITS = ("fast", "slow")
CHOICES = ("weber", "difference")
ARITHMETICS = ("fixed", "float")
OUTCOMES = ("updated", "committed", "full")

# Float arithmetic's stand-in for one weight step, in vigilance and match tracking.
FLOAT_EPSILON = 1e-9


@dataclass(frozen=True)
class Rules:
    dynamics: str = "flying"
    memory: str = "tags"
    commit: str = "fast"
    choice: str = "weber"
    arithmetic: str = "fixed"

    def threshold(self, fmt: Format, level: float) -> float:
        """The least overlap that passes a vigilance or rejection level."""
        if self.arithmetic == "fixed":
            return fmt.threshold(level)
        return level * fmt.features - FLOAT_EPSILON
