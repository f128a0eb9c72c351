"""Every platform of amaranth-boards gets a top level, or one line that says why not."""

import re

import pytest

from artchip.boards.board import find_board
from artchip.boards.flow.sensor_pins import sensor_sites
from artchip.boards.flow.top import Extras, packing, top_files
from artchip.boards.platforms import all_platforms
from artchip.errors import InputError

NAMES = [
    name
    for module, classes in all_platforms().items()
    for name in [module, *(each.__name__ for each in classes if len(classes) > 1)]
]
CURES = {
    "ecpix5": "choose ECPIX545Platform or ECPIX585Platform",
    "tang_mega_138k_pro_dock": "no support for the GW5AST",
    "upduino_v1": "no crystal",
    "fomu_pvt": "--uart RX,TX",
}


def files_of(board):
    return top_files(board, board.pll(board.nearest_mhz(board.clock_mhz)), "chip")


def pins(name, uart=None):
    board = find_board(name).with_uart(uart) if uart else find_board(name)
    return files_of(board)[board.family.constraints]


def test_every_platform_elaborates_or_is_refused_clearly():
    built = set()
    for name in NAMES:
        try:
            files = files_of(find_board(name))
        except InputError as refusal:
            assert "\n" not in str(refusal) and "; " in str(refusal)
            offered = re.search(r"--uart RX,TX, such as (\S+)", str(refusal))
            if not offered:
                assert CURES.get(name, "`artchip generate`") in str(refusal), name
                continue
            files = files_of(find_board(name).with_uart(offered[1]))
        assert "cell \\chip" in files["top.il"] and ".py" not in files["top.il"]
        built.add(name)
    assert len(built) >= 40
    assert {"ice40_hx8k_b_evn", "versa_ecp5", "orangecrab_r0_2", "tang_primer_20k"} <= built


def test_the_part_is_read_from_the_platform():
    for name, options, luts in (
        ("ulx3s", "--85k --package CABGA381 --speed 6", 83640),
        ("ULX3S_25F_Platform", "--25k --package CABGA381 --speed 6", 24288),
        ("amaranth_boards.versa_ecp5_5g", "--um5g-45k --package CABGA381 --speed 8", 43848),
        ("orangecrab_r0_2", "--25k --package CSFBGA285 --speed 8", 24288),
        ("ice40_hx8k_b_evn", "--hx8k --package ct256", 7680),
        ("tang_nano_9k", "--device GW1NR-LV9QN88PC6/I5 --vopt family=GW1N-9C", 8640),
    ):
        board = find_board(name)
        assert (" ".join(board.family.part_options()), board.resources.luts) == (options, luts)


def test_the_user_s_pins_replace_the_platform_s():
    for named in "io_0:0,io_0:1", "n17, m18":
        sites = dict(
            re.findall(r'COMP "\w+__(rx|tx)__io" SITE "(\w+)"', pins("orangecrab_r0_2", named))
        )
        assert sites == {"rx": "N17", "tx": "M18"}
    assert "uart" not in pins("ulx3s", "B11,C11")
    with pytest.raises(InputError, match="give two"):
        pins("ulx3s", 'B11,C11"; SYSCONFIG')


def test_an_led_gives_way_to_the_serial_port():
    constraints = pins("colorlight_5a75b_r7_0")
    assert 'tx__io" SITE "P11"' in constraints and "led" not in constraints


def test_the_tang_nano_s_led_is_in_a_bank_of_1_8_volts():
    for name in "tangnano9k", "tang_nano_9k":
        assert 'IO_PORT "led_0__io" IO_TYPE=LVCMOS18' in pins(name)


def test_the_ulx3s_keeps_its_esp32_away():
    files = files_of(find_board("ulx3s"))
    assert '"esp32_0__gpio0__io" SITE "L2"' in files["top.lpf"]
    assert re.search(r"module \\top\.esp32\n(.*\n)*? *connect \\o(\S| )* 1'1", files["top.il"])


@pytest.mark.parametrize(
    ("name", "sites"),
    # From the iCEBreaker's and the ULX3S's own constraint files, and LiteX's for the Tang Nano.
    [
        ("icebreaker", "cs 16 clk 15 copi 14 cipo 17 wp 12 hold 13"),
        ("ulx3s", "cs R2 copi W2 cipo V2 wp Y2 hold W1"),
        ("tangnano9k", "cs 60 clk 59 copi 61 cipo 62"),
    ],
)
def test_the_flash_is_on_its_pins(name, sites):
    board = find_board(name)
    files = top_files(board, board.pll(30), "chip", Extras(flash=True))
    found = re.findall(
        r'spi_flash\w*_0__(\w+)__io"? (?:SITE ")?(\w+)[";]*$', files[board.family.constraints], re.M
    )
    assert dict(found) == dict(zip(*[iter(sites.split())] * 2, strict=True))
    assert ("USRMCLK" in files["top.il"]) == (name == "ulx3s")
    assert ("--mspi_as_gpio" in packing(files)[0]) == (name == "tangnano9k")


def test_a_sensor_takes_the_first_free_pins():
    board = find_board("icebreaker")
    sites = sensor_sites(board, label_bits=4)
    files = top_files(board, board.pll(30), "chip", Extras(sensor=sites))
    placed = dict(re.findall(r"set_io (\S+) (\d+)", files["top.pcf"]))
    assert [placed[f"sample_data_0__io[{bit}]"] for bit in range(4)] == ["4", "2", "47", "45"]
    assert placed["teach_0__io"] == "46" and len(set(placed.values())) == len(placed) == 18 + 4
    assert sensor_sites(board.with_uart("pmod_0:1,2"), 4)["sample_data"][0] == "pmod_0:3"
    assert not sensor_sites(find_board("tangnano9k"), 4)
