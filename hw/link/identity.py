"""What a chip says about itself: enough to rebuild its `CoreSpec`."""

import struct
from dataclasses import dataclass
from typing import Any, Self, get_args

from artchip.errors import CheckError
from artchip.hw.link_protocol import VERSION
from artchip.hw.spec import ClassMemory, CoreSpec
from artchip.model.format import Format
from artchip.model.rules import CHOICES, COMMITS, DYNAMICS, MEMORIES, Rules

_FORMAT = {"features": "H", "bits": "B", "frac_bits": "B", "alpha": "d", "beta": "d"}
_RULES = {"dynamics": DYNAMICS, "memory": MEMORIES, "commit": COMMITS, "choice": CHOICES}
_SIZES = {"classes": "H", "lanes": "B", "fold": "H"}
_OPTIONS = dict.fromkeys(("learning", "prune", "crossed_boxes", "ram_registers"), "?")
_CLASS_MEMORIES = get_args(ClassMemory)

# Each field's `struct` code, in order. Each stack's depth, less one, follows as "H".
FIELDS = (
    {"version": "B", "clock_hz": "I"}
    | _FORMAT
    | dict.fromkeys([*_RULES, "class_memory"], "B")
    | _SIZES
    | {"queue": "H"}
    | _OPTIONS
)
_FIXED = struct.Struct("<" + "".join(FIELDS.values()))
_DEPTH = struct.Struct("<H")


@dataclass(frozen=True)
class Identity:
    spec: CoreSpec
    clock_hz: int

    def to_bytes(self) -> bytes:
        spec = self.spec
        values = {
            "version": VERSION,
            "clock_hz": self.clock_hz,
            **{name: getattr(spec.format, name) for name in _FORMAT},
            **{name: names.index(getattr(spec.rules, name)) for name, names in _RULES.items()},
            "class_memory": _CLASS_MEMORIES.index(spec.class_memory),
            "queue": spec.queue or 0,
            **{name: getattr(spec, name) for name in _SIZES | _OPTIONS},
        }
        depths = b"".join(_DEPTH.pack(depth - 1) for depth in spec.depths)
        return _FIXED.pack(*(values[name] for name in FIELDS)) + depths

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        cure = "build its bitstream again with this artchip"
        if content and content[0] != VERSION:
            raise CheckError(
                f"the chip speaks version {content[0]} of the link protocol and this driver "
                f"version {VERSION}; {cure}"
            )
        try:
            values = dict(zip(FIELDS, _FIXED.unpack_from(content), strict=True))
            depths = tuple(less + 1 for (less,) in _DEPTH.iter_unpack(content[_FIXED.size :]))
            return cls(_spec(values, depths), values["clock_hz"])
        except (struct.error, ValueError, IndexError) as error:
            raise CheckError(f"the chip describes an impossible core ({error}); {cure}") from None


def _spec(values: dict[str, Any], depths: tuple[int, ...]) -> CoreSpec:
    if not (values["clock_hz"] and values["bits"] and values["alpha"] > 0 < values["beta"]):
        raise ValueError("its clock, bits, alpha and beta must be above zero")
    spec = CoreSpec(
        format=Format(**{name: values[name] for name in _FORMAT}),
        rules=Rules(**{name: names[values[name]] for name, names in _RULES.items()}),
        class_memory=_CLASS_MEMORIES[values["class_memory"]],
        depths=depths,
        queue=values["queue"] or None,
        **{name: values[name] for name in _SIZES | _OPTIONS},
    )
    if len(depths) != (spec.classes if spec.stacked else 1):
        raise ValueError(f"it lists {len(depths)} stacks")
    return spec
