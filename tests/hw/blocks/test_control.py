"""The blocks that move nodes and commands, each alone against integer Python."""

from random import Random

import pytest

from artchip.hw.commands import Op
from artchip.hw.compactor import Compactor
from artchip.hw.intake import Intake
from artchip.hw.layouts import Action
from artchip.hw.node_memory import RowWalker
from artchip.hw.thresholds import Thresholds
from artchip.hw.updater import Updater
from tests.hw.blocks.drive import run, split, trace, word
from tests.hw.cores import core


@pytest.mark.parametrize("latency", [1, 4, 20])
@pytest.mark.parametrize("action", [Action.UPDATE, Action.COMMIT, Action.MOVE, Action.WRITE])
def test_the_updater_rewrites_a_node_whatever_the_layers_latency(action, latency):
    spec, rng = core(13, 4, (4,), 2, 1, fold=7), Random(0)
    old, operand = ([[rng.randrange(16) for _ in range(4)] for _ in range(7)] for _ in range(2))
    inputs = [[a, b, 15 - a, 15 - b] for a, b, _, _ in operand]
    learned = [list(map(min, w, a)) for w, a in zip(old, inputs, strict=True)]
    expected = {Action.UPDATE: learned, Action.COMMIT: inputs, Action.MOVE: old}.get(
        action, operand
    )
    expected = [*expected[:-1], [expected[-1][0], 0, expected[-1][2], 0]]  # the last is padded
    updater, written = Updater(spec), []

    async def layer(ctx):
        ctx.set(updater.task.payload, {"action": action, "place": {"row": 1}, "source": {"row": 2}})
        fetching = [None] * latency
        for cycle in range(100):
            ctx.set(updater.task.valid, cycle == 0)
            part = fetching.pop(0)
            ctx.set(updater.fetched.valid, part is not None)
            ctx.set(updater.fetched.payload, 0 if part is None else word(old[part], 4))
            valid, access = ctx.get(updater.access.valid), ctx.get(updater.access.payload)
            fetching.append(access.part if valid and access.read else None)
            assert not valid or access.place.row == (2 if access.read else 1)
            if valid and access.write:
                assert access.part == len(written)
                written.append(split(access.weights, 4, 4))
            assert ctx.get(updater.done.valid) == (valid and access.write and access.part == 6)
            wanted = ctx.get(updater.part)
            await ctx.tick()
            ctx.set(updater.operand, word(operand[wanted], 4))

    run(updater, layer)
    assert written == expected


@pytest.mark.parametrize("labels", [[], [1], [0], [1, 0, 1, 1, 2, 0, 2, 1], [0, 2, 2, 0]])
def test_the_compactor_keeps_the_other_classes_in_order(labels):
    compactor, nodes = Compactor(core(1, 4, (8,), 3, 3)), list(enumerate(labels))

    async def updater(ctx):
        ctx.set(compactor.count, len(labels))
        ctx.set(compactor.forget.payload, 1)
        for high in compactor.forget.valid, compactor.task.ready, compactor.done.valid:
            ctx.set(high, 1)
        for _ in range(100):
            task = ctx.get(compactor.task.payload)
            if ctx.get(compactor.truncate.valid):
                del nodes[ctx.get(compactor.truncate.payload) :]
                return
            if ctx.get(compactor.task.valid):
                name, label = nodes[3 * task.source.row + task.source.lane]
                ctx.set(compactor.done.payload.report.label, label)
                if task.action == Action.MOVE:
                    assert task.place.number == 3 * task.place.row + task.place.lane
                    nodes[task.place.number] = name, task.place.label
            await ctx.tick()
        raise AssertionError("the compactor never finished")

    run(compactor, updater)
    assert nodes == [node for node in enumerate(labels) if node[1] != 1]


def test_the_intake_keeps_a_sample_and_spoils_a_command_of_the_wrong_length():
    def command(op, data):
        last = [{"last": index == len(data) - 1} for index in range(len(data))]
        return [
            {"command.payload": x | {"op": op, "data": d}} for x, d in zip(last, data, strict=True)
        ]

    cycles = [{"command.valid": 1, "jobs.ready": 1, "command.payload": {"op": Op.SEAL, "last": 1}}]
    for op, data in (
        (Op.LEARN, [1, 2]),
        (Op.WRITE, [1] * 6),
        (Op.CLEAR, [0, 0]),
        (Op.LEARN, [7, 8, 9]),
    ):
        cycles += command(op, data)
    cycles += [{"command.valid": 0, "slot": 0, "part": part} for part in range(3)]
    intake = Intake(core(3, 4, (4,), 2, 1, fold=3, ports="parts"))
    valid, jobs, operand = trace(intake, cycles, "jobs.valid", "jobs.payload", "operand", more=1)
    jobs = [job for job, high in zip(jobs, valid, strict=True) if high]
    assert [(job.op, job.data > 45) for job in jobs] == [
        (Op.SEAL, False),
        *[(Op.SET_LEVEL, True)] * 3,
        (Op.LEARN, False),
    ]
    assert (jobs[-1].slot, operand[-3:]) == (0, [7, 8, 9])


@pytest.mark.parametrize(("value", "kept"), [(0, 0), (1530, 1530), (1531, 5), (8202, 5)])
def test_a_threshold_out_of_range_in_any_bit_is_refused(value, kept):
    cycles = [{"op": Op.SET_RADIUS, "data": value}, {"enable": 1}, {"op": Op.GET_RADIUS}]
    thresholds = Thresholds(1530, 16, vigilance=3, level=4, radius=5)
    refused, got, level = trace(thresholds, cycles, "refused", "distance", "level")
    assert (refused[1], got[2], level[2]) == (value != kept, kept, 4)


@pytest.mark.parametrize("count", [0, 1, 3, 4, 10])
def test_the_row_walker_covers_a_stack(count):
    first = {"stacks.valid": 1, "stacks.payload": {"row": 2, "last": 1}, "count": count}
    cycles = [first | {"rows.ready": 1}, {"stacks.valid": 0}]
    walker = RowWalker(core(1, 4, (18,), 2, 3))
    valid, rows = trace(walker, cycles, "rows.valid", "rows.payload", more=5)
    assert [(x.row, x.number, x.fill, x.last) for x in rows[1:][: sum(valid)]] == [
        (2 + n // 3, n, min(3, count - n), n + 3 >= count) for n in range(0, max(1, count), 3)
    ]
