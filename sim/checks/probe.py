"""A way into an elaborated design, for coverage counters, proofs and planted faults."""

from typing import Any

from amaranth import Fragment, Signal, Value


class Probe:
    """Add `fragment` to a module in place of the design.

    A path is submodule names joined by dots, starting inside `root`. A name that the design no
    longer has is an error, so a stale probe cannot pass unnoticed.
    """

    def __init__(self, design: Any, root: str = "") -> None:
        self.fragment, self._root = Fragment.get(design, None), root

    def part(self, path: str) -> Any:
        """A submodule, for its ports."""
        return self._find(path).origins[0]

    def states(self, path: str) -> dict[str, Value]:
        """For each state of a submodule's state machine, whether it is the current one."""
        fsm = self._find(path).find_generated("fsm")
        return {name: fsm.ongoing(name) for name in fsm.encoding}

    def signal(self, path: str, name: str) -> Signal:
        """A signal that a submodule drives."""
        driven = [x for body in self._find(path).statements.values() for x in body._lhs_signals()]
        found = [signal for signal in driven if signal.name == name]
        if len(found) != 1:
            raise KeyError(f"{path} drives {len(found)} signals named {name!r}, not one")
        return found[0]

    def force(self, path: str, name: str, value: Any, bits: slice = slice(None)) -> None:
        """Plant a fault: assign `value` to a signal, after all that the design assigns to it."""
        fragment, signal = self._find(path), self.signal(path, name)
        for domain, body in list(fragment.statements.items()):
            if signal in body._lhs_signals():
                fragment.add_statements(domain, signal[bits].eq(value))

    def _find(self, path: str) -> Any:
        fragment = self.fragment
        for name in filter(None, f"{self._root}.{path}".split(".")):
            fragment = fragment.find_subfragment(name)
        return fragment
