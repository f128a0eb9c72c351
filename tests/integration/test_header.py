"""The C header, compiled, against Python."""

import ctypes
import re
import warnings

import numpy as np
import pytest

from artchip.hw.bus.register_map import RESULT_BEAT, registers
from artchip.hw.commands import Op, Status
from artchip.hw.image import pack
from artchip.model.integer_scaling import IntegerScaling
from artchip.model.scaling import SaturationWarning
from artchip.sim.integration import write_folder
from artchip.sim.integration.block import scaling_words
from tests.integration.folders import compile_c, generated, run, sized, trained

EXPORTS = """
#include "artchip_core.h"
int encode(const double *values, uint32_t *codes) { return artchip_core_encode(values, codes); }
int scale_int(const uint32_t *words, const int32_t *x, int rows, uint32_t *codes, int *is_far) {
    int saturated = 0;
    for (int row = 0; row < rows; row++)
        saturated += artchip_core_scale_int(words, x + 3 * row, codes + 3 * row, is_far + row);
    return saturated;
}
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


@pytest.mark.parametrize(
    ("low", "high"),
    [
        ([0, -0.1 * 13, 7 - 0.1 * 1700], [510, 24.2, 7 + 1.1 * 1700]),  # exact and erratic ties
        ([-(2.0**31), -1e12, 0.25], [2.0**31 - 1, 3e11, 0.75]),
        ([-3, 1e10, -123456789.1], [-2, 2e10, 987654321.7]),
    ],
)
@pytest.mark.filterwarnings("ignore::artchip.model.scaling.SaturationWarning")
def test_whole_numbers_scale_as_in_python_with_no_floating_point(scaled, low, high):
    bits, library = scaled[0].bits, scaled[1]
    model = trained(bits=bits, input_range=(low, high))
    scaling = model.coding_.scaling
    steps = np.arange(-1, 2**bits + 1)[:, None] + 0.5
    edges = np.vstack([scaling.low + steps * scaling.step, *scaling.fence, [[-3e9] * 3, [3e9] * 3]])
    inside = np.random.default_rng(0).uniform(low, high, (5000, 3))
    X = np.vstack([inside, edges - 1, edges, edges + 1]).round().clip(-(2**31), 2**31 - 1)

    words, values = scaling_words(model), X.astype(np.int32)
    codes, far = np.zeros(X.shape, np.uint32), np.zeros(len(X), np.int32)
    saturated = library.scale_int(words.ctypes, values.ctypes, len(X), codes.ctypes, far.ctypes)
    expected = scaling.encode(X)
    np.testing.assert_array_equal(codes, expected.codes)
    np.testing.assert_array_equal(far, expected.far)
    assert saturated == expected.saturated or max(low) > 2**31
    assert high[0] != 510 or any(line.late for line in IntegerScaling.of(scaling).lines)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_missing_values_are_refused(scaled, value):
    assert scaled[1].encode(np.array([0, value, 0]).ctypes, np.zeros(3, np.uint32).ctypes) == -1


def test_integer_firmware_needs_no_floating_point_or_division(tmp_path):
    model = trained()
    write_folder(model, sized(model, fold=2, ports="parts"), tmp_path, name="c", bus="wishbone")
    (tmp_path / "main.c").write_text("""#include "c.h"
        void use(struct c_chip *chip, const int32_t *x, uint8_t *block, uint32_t *size) {
            c_open(chip, 64), c_classify_int(chip, x), c_learn_int(chip, x, 0);
            c_save(chip, block, *size, size), c_restore(chip, block, *size);
        }\n""")
    target = ["-march=rv32im", "-mabi=ilp32", "-ffreestanding", "-Os", "-S", "-o-"]
    status, assembly = run("riscv64-unknown-elf-gcc", *target, "main.c", cwd=tmp_path)
    called = set(re.findall(r"\t(?:call|tail)\t(?!c_)(\w+)", assembly))
    assert status == 0 and "mulhu" in assembly and called <= {"memcpy", "memset"}
    assert not re.search(r"\t(div|rem)", assembly)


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
