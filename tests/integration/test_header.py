"""The C header, compiled, against Python."""

import ctypes
import warnings

import numpy as np
import pytest

from artchip.hw.bus.register_map import RESULT_BEAT, registers
from artchip.hw.commands import Op, Status
from artchip.hw.image import pack
from artchip.model.scaling import SaturationWarning
from artchip.sim.integration import write_folder
from tests.integration.folders import compile_c, generated, run, sized, trained

EXPORTS = """
#include "artchip_core.h"
int encode(const double *values, uint32_t *codes) { return artchip_core_encode(values, codes); }
void repack(const uint32_t *codes, uint32_t *data, uint32_t *again) {
    artchip_core_pack(codes, ARTCHIP_CORE_FEATURES, ARTCHIP_CORE_BITS, data);
    artchip_core_unpack(data, ARTCHIP_CORE_FEATURES, ARTCHIP_CORE_BITS, again);
}
"""


@pytest.fixture(
    scope="module",
    params=[{}, {"bits": 16, "input_range": ([-1e-300, 0, -1e299], [1e-300, 65535, 1e299])}],
)
def scaled(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("header")
    with warnings.catch_warnings(action="ignore", category=SaturationWarning):
        model = trained(**request.param)
    generated(folder, model)
    return model, ctypes.CDLL(str(compile_c(EXPORTS, folder / "scale.so", "-shared", "-fPIC")))


def test_scaling_equals_pythons_at_every_rounding_edge(scaled):
    model, library = scaled
    (low, high), top = model.input_range_, 2**model.bits - 1
    steps = np.unique(np.linspace(-2, top + 1, 2000).round())[:, None] + 0.5
    edges = low + steps / top * (high - low)
    X = np.vstack([np.nextafter(edges, -np.inf), edges, np.nextafter(edges, np.inf), low, high])

    codes = np.zeros(X.shape, np.uint32)
    saturated = sum(library.encode(x.ctypes, out.ctypes) for x, out in zip(X, codes, strict=True))
    with pytest.warns(SaturationWarning) as caught:
        np.testing.assert_array_equal(codes, model.encode(X))
    assert saturated == caught[0].message.count


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_missing_values_are_refused(scaled, value):
    assert scaled[1].encode(np.array([0, value, 0]).ctypes, np.zeros(3, np.uint32).ctypes) == -1


def test_packing_equals_pythons(scaled):
    model, library = scaled
    for codes in np.random.default_rng(0).integers(2**model.bits, size=(20, 3), dtype=np.uint32):
        data, again = np.ones((2, 3), np.uint32)
        library.repack(codes.ctypes, data.ctypes, again.ctypes)
        assert bytes(data).startswith(bytes(pack(codes[None], model.bits)))
        np.testing.assert_array_equal(again, codes)


@pytest.mark.parametrize("language", ["c", "c++"])
def test_two_headers_give_their_own_constants(tmp_path, language):
    model = trained()
    spec = sized(model, fold=2, ports="parts")
    write_folder(model, spec, tmp_path, name="soil", bus="wishbone")
    generated(tmp_path, trained(bits=10), name="crop", bus="axi")
    fields = {"status": 5, "familiar": 1, "label": 200, "node": 60000, "overlap": 1 << 27}
    beat = RESULT_BEAT.const(fields).as_bits()
    expected = (
        {"SOIL_BITS": 8, "CROP_BITS": 10, "CROP_CODE_BYTES": 2, "CROP_TUSER_LEARN(3)": 7}
        | {"SOIL_VIGILANCE": model.format_.threshold(0.75)}
        | {f"SOIL_OP_{op.name}": op for op in Op}
        | {f"CROP_STATUS_{status.name}": status for status in Status}
        | {f"CROP_REG_{register.name}": register for register in registers(sized(model))}
        | {f"soil_class_labels[{code}]": label for code, label in enumerate(model.code_labels_)}
        | {f"crop_decode({beat}u).{name}": value for name, value in fields.items()}
    )
    lines = "".join(f'printf("%ld\\n", (long){name});\n' for name in expected)
    source = (
        f'#include <stdio.h>\n#include "soil.h"\n#include "crop.h"\nint main(void) {{{lines}}}\n'
    )
    _, printed = run(compile_c(source, tmp_path / "main", language=language), cwd=tmp_path)
    assert dict(zip(expected, map(int, printed.split()), strict=True)) == expected
