"""A cocotb bench in which the header's own C functions drive the registers."""

import ctypes

import numpy as np
from cocotb.task import bridge, resume

from artchip.hw import messages
from artchip.hw.bus.register_map import data_words
from artchip.hw.commands import Op
from artchip.hw.messages import Commands, Results
from artchip.sim.benches.axi import axi_test, started

SOURCE = """
#include <stdint.h>
static uint32_t (*get)(uint32_t);
static void (*put)(uint32_t, uint32_t);
#define ARTCHIP_CORE_READ(base, offset) get((uint32_t)(base) + (offset))
#define ARTCHIP_CORE_WRITE(base, offset, value) put((uint32_t)(base) + (offset), value)
#include "artchip_core.h"

int attach(uint32_t (*reader)(uint32_t), void (*writer)(uint32_t, uint32_t)) {
    get = reader, put = writer;
    return get(ARTCHIP_CORE_REG_ID) == ARTCHIP_CORE_ID;
}
void run(int op, uint32_t label, uint32_t node, uint32_t *data, struct artchip_core_result *out) {
    *out = artchip_core_run(0, (enum artchip_core_op)op, label, node, data);
}
"""
Reader = ctypes.CFUNCTYPE(ctypes.c_uint32, ctypes.c_uint32)
Writer = ctypes.CFUNCTYPE(None, ctypes.c_uint32, ctypes.c_uint32)


@axi_test
async def the_header_drives_the_core(dut):
    bench = await started(dut, pausing=False)
    spec, library = bench.spec, ctypes.CDLL("../driver.so")
    access = Reader(resume(bench.lite.read_dword)), Writer(resume(bench.lite.write_dword))
    lessons = messages.learn(spec, bench.stimulus.samples(4), [0, 1, 2, 3])
    others = Commands.of([Op.READ, Op.COUNT, Op.GET_LEVEL, 15], 0, 2)
    commands = Commands.join([lessons, bench.samples(6), others])
    results = Results.blank(spec, commands)

    def firmware():
        assert library.attach(*access)
        for at in range(len(commands)):
            data, answer = np.zeros(4 * data_words(spec), np.uint8), np.zeros(5, np.uint32)
            data[: commands.data.shape[1]] = commands.data[at]
            given = (int(x[at]) for x in (commands.op, commands.label, commands.node))
            library.run(*given, data.ctypes, answer.ctypes)
            values = [data[: results.data.shape[1]], *answer]
            for column, value in zip(results.columns().values(), values, strict=True):
                column[at] = value

    await bridge(firmware)()
    bench.compare(commands, results)
