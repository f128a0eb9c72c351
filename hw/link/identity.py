"""What a chip says about itself: enough to rebuild its `CoreSpec`."""

import json
import struct
from dataclasses import astuple, dataclass, fields, is_dataclass
from typing import Any, ClassVar, Self

from artchip.errors import CheckError
from artchip.hw.flash.layout import Layout, Region
from artchip.hw.spec import CoreSpec

VERSION = 2


def spec_json(spec: CoreSpec) -> bytes:
    """Each dataclass is an array of its fields, in order."""
    return json.dumps(astuple(spec), separators=(",", ":"), default=lambda x: x.item()).encode()


@dataclass(frozen=True)
class Identity:
    # The version, the clock in hertz, and the flash's region and build, or zeros. The spec follows.
    FIXED: ClassVar = struct.Struct("<B4I")

    spec: CoreSpec
    clock_hz: int
    flash: Layout | None = None

    def to_bytes(self) -> bytes:
        flash = (*astuple(self.flash.region), self.flash.build) if self.flash else (0, 0, 0)
        return self.FIXED.pack(VERSION, self.clock_hz, *flash) + spec_json(self.spec)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        try:
            version, clock_hz, start, size, build = cls.FIXED.unpack_from(content)
            if version == VERSION and clock_hz:
                spec = _built(CoreSpec, json.loads(content[cls.FIXED.size :]))
                flash = Layout(spec, Region(start, size), build) if size else None
                return cls(spec, clock_hz, flash)
        except (struct.error, ValueError, TypeError, ArithmeticError):
            pass
        raise CheckError(
            f"the chip does not describe itself as version {VERSION} of the link protocol does; "
            "build its bitstream again with this artchip, or use the one that built it"
        )


def _built(kind: Any, value: Any) -> Any:
    if not is_dataclass(kind):
        return tuple(value) if isinstance(value, list) else value
    pairs = zip(fields(kind), value, strict=True)
    return kind(*(_built(field.type, entry) for field, entry in pairs))  # type: ignore[operator]
