"""Joining a wrapper's plain ports to the signals and streams inside it."""

from typing import Any

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out


def ports_of(design: wiring.Component) -> dict[str, Any]:
    return {name: getattr(design, name) for name in design.signature.members}


def stream_ports(
    design: wiring.Component, **streams: str
) -> tuple[dict[str, wiring.Member], dict[str, Any]]:
    """Ports for the handshake and fields of `design`'s streams, and the signal behind each port.

    `streams` maps each prefix to a stream's name. A field with no bits gets no port.
    """
    members, signals = {}, {}
    for prefix, stream in streams.items():
        port = getattr(design, stream)
        forward, back = (In, Out) if design.signature.members[stream].flow == In else (Out, In)
        bits, layout = port.payload.as_value(), port.payload.shape()
        fields = {name: bits[at.offset :][: at.width] for name, at in layout if at.width}
        for name, signal in ({"valid": port.valid, "ready": port.ready} | fields).items():
            members[f"{prefix}_{name}"] = (back if name == "ready" else forward)(len(signal))
            signals[f"{prefix}_{name}"] = signal
    return members, signals


def expose(m: Module, outer: wiring.Component, signals: dict[str, Any]) -> None:
    """Join each signal to the port of `outer` that has its name."""
    for name, inner in signals.items():
        port = getattr(outer, name)
        m.d.comb += inner.eq(port) if outer.signature.members[name].flow == In else port.eq(inner)
