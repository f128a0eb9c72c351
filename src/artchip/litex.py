"""A core as a LiteX peripheral. It needs the `litex` extra."""

import os
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from litex.soc.integration.soc import SoCRegion
from litex.soc.interconnect import wishbone
from migen import ClockSignal, Instance, Module, ResetSignal, Signal

from artchip import load
from artchip.hw.bus.register_map import WORD_BITS, address_bits
from artchip.hw.sizing import size_core
from artchip.hw.verilog import CORE_MODULE
from artchip.model.estimators.boxes import BoxEstimator
from artchip.sim.integration import write_folder


def add_core(
    soc: Any,
    model: BoxEstimator | str | os.PathLike[str],
    *,
    name: str = CORE_MODULE,
    folder: str | os.PathLike[str] = "build/artchip",
    origin: int | None = None,
    **sizes: Any,
) -> dict[str, Path]:
    """Put a core that holds `model` on `soc`'s bus, and on an interrupt if the CPU has them.

    The folder of `artchip generate` goes in `folder`, and its paths are returned by role. Firmware
    finds the core at NAME_BASE in LiteX's mem.h. `sizes` are the arguments of `size_core`.
    """
    network = load(model) if isinstance(model, str | os.PathLike) else model
    spec, mhz = size_core(network, **sizes), soc.sys_clk_freq / 1e6
    files = write_folder(network, spec, folder, name=name, bus="wishbone", clock_mhz=mhz)

    peripheral = _Peripheral(name, address_bits(spec))
    soc.add_module(name, peripheral)
    region = SoCRegion(origin=origin, size=1 << address_bits(spec), cached=False)
    soc.bus.add_slave(name, peripheral.bus, region)
    if soc.irq.enabled:
        soc.irq.add(name, use_loc_if_exists=True)
    soc.platform.add_source(str(files["verilog"]))
    return files


class _Peripheral(Module):
    def __init__(self, name: str, address_bits: int) -> None:
        self.bus = bus = wishbone.Interface(data_width=WORD_BITS, addressing="word")
        self.ev = SimpleNamespace(irq=Signal())  # where LiteX looks for an interrupt
        accepted = Signal()
        self.specials += Instance(
            name,
            i_clk=ClockSignal(),
            i_rst=ResetSignal(),
            i_wb_cyc_i=bus.cyc,
            i_wb_stb_i=bus.stb,
            i_wb_we_i=bus.we,
            i_wb_adr_i=bus.adr[: address_bits - 2],
            i_wb_sel_i=bus.sel,
            i_wb_dat_i=bus.dat_w,
            o_wb_dat_o=bus.dat_r,
            o_wb_ack_o=accepted,
            o_wb_err_o=bus.err,
            o_irq=self.ev.irq,
        )
        # Most of LiteX's masters wait for ACK, and take ERR only as a remark on it.
        self.comb += bus.ack.eq(accepted | bus.err)
