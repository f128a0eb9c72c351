"""What a chip says about itself: enough to rebuild its `CoreSpec`."""

import json
import struct
from dataclasses import astuple, dataclass, fields, is_dataclass
from typing import Any, ClassVar, Self

from artchip.errors import CheckError
from artchip.hw.spec import CoreSpec

VERSION = 2


@dataclass(frozen=True)
class Identity:
    """The spec goes as JSON, with each dataclass as an array of its fields in order."""

    FIXED: ClassVar = struct.Struct("<BI")  # the version, and the clock in hertz

    spec: CoreSpec
    clock_hz: int

    def to_bytes(self) -> bytes:
        spec = json.dumps(astuple(self.spec), separators=(",", ":"), default=lambda x: x.item())
        return self.FIXED.pack(VERSION, self.clock_hz) + spec.encode()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        try:
            version, clock_hz = cls.FIXED.unpack_from(content)
            if version == VERSION and clock_hz:
                return cls(_built(CoreSpec, json.loads(content[cls.FIXED.size :])), clock_hz)
        except (struct.error, ValueError, TypeError, ArithmeticError):
            pass
        raise CheckError(
            f"the chip does not describe itself as version {VERSION} of the link protocol does; "
            "build its bitstream again with this artchip, or use the one that built it"
        )


def _built(kind: Any, value: Any) -> Any:
    if not is_dataclass(kind):
        return tuple(value) if isinstance(value, list) else value
    # A field that was added after the bitstream was built takes its default.
    pairs = zip(fields(kind)[: len(value)], value, strict=True)
    return kind(*(_built(field.type, entry) for field, entry in pairs))  # type: ignore[operator]
