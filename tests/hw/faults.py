"""Faults planted at a block's declared ports, so that they outlast changes to its inside."""

from contextlib import ExitStack, contextmanager
from copy import copy
from unittest.mock import patch

from amaranth import Cat, Module, ResetSignal
from amaranth.lib import wiring

from artchip.hw.choice import Comparator
from artchip.hw.controller import Controller
from artchip.hw.intake import Intake
from artchip.hw.learning_rule import LearningRule
from artchip.hw.pipeline import delayed, fields
from artchip.hw.pruning.grouped_memory import GroupedMemory
from artchip.hw.stack_memory import StackMemory
from artchip.hw.tag_memory import TagMemory
from artchip.hw.thresholds import Thresholds
from artchip.hw.updater import Updater


def fault(*kinds):
    """Turns `change(m, outer, inner, ...)` into a context, in which these blocks are faulty.

    The sound block is `inner`, and the design sees `outer`. Their ports are joined, and then
    `change` drives any of them otherwise.
    """

    def decorate(change):
        @contextmanager
        def planted(*arguments):
            faulty = []

            def elaborate(outer, platform):
                m, inner = Module(), copy(outer)
                vars(inner).update(outer.signature.members.create())
                m.submodules.sound = sound[type(outer)](inner, platform)
                wiring.connect(m, wiring.flipped(outer), inner)
                change(m, outer, inner, *arguments)
                faulty.append(outer)
                return m

            with ExitStack() as stack:
                sound = {}
                for kind in kinds:
                    sound[kind] = kind.elaborate
                    stack.enter_context(patch.object(kind, "elaborate", elaborate))
                yield
            assert faulty, f"nothing was elaborated to plant {change.__name__} in"

        return planted

    return decorate


@fault(LearningRule)
def halves_round_down(m, outer, inner, fmt):
    new, learning = [], ~outer.fast & ~outer.frozen
    ports = (fields(port, fmt.weight_bits) for port in (outer.inputs, outer.old, inner.new))
    for a, w, rounded_up in zip(*ports, strict=True):
        half = (w > a) & (((w - a) * fmt.beta_q)[:8] == 128)
        half = delayed(m, half, LearningRule.delay(fmt.beta_q)) & learning
        new.append((rounded_up + half)[: fmt.weight_bits])
    m.d.comb += outer.new.eq(Cat(new))


@fault(Thresholds)
def threshold_is_off(m, outer, inner, name, error):
    m.d.comb += getattr(outer, name).eq(getattr(inner, name) + error)


@fault(Thresholds)
def top_bit_of_a_threshold_is_ignored(m, outer, inner):
    m.d.comb += inner.data[-1].eq(0)


@fault(Comparator)
def ties_ignore_addresses(m, outer, inner):
    """The comparator sees every number reversed, and puts the winner's right again."""
    for port in "ab":
        m.d.comb += getattr(inner, port).payload.number.eq(~getattr(outer, port).payload.number)
    m.d.comb += outer.best.payload.number.eq(~inner.best.payload.number)


@fault(Updater)
def reset_cuts_a_write_short(m, outer, inner):
    m.d.comb += outer.access.payload.write.eq(inner.access.payload.write & ~ResetSignal())


@fault(Intake)
def a_gap_counts_as_a_transfer(m, outer, inner):
    inside = delayed(m, outer.command.valid & outer.command.ready & ~outer.command.payload.last)
    m.d.comb += inner.command.valid.eq(outer.command.valid | inside)


@fault(Controller)
def stalls_are_ignored(m, outer, inner):
    m.d.comb += inner.result.ready.eq(1)


@fault(Controller)
def a_result_is_always_offered(m, outer, inner):
    m.d.comb += outer.result.valid.eq(1)


@fault(Controller)
def distance_loses_its_low_bit(m, outer, inner):
    m.d.comb += outer.result.payload.distance[0].eq(0)


@fault(Controller)
def only_an_imperfect_match_is_familiar(m, outer, inner, most):
    m.d.comb += outer.result.payload.familiar.eq(inner.result.payload.overlap != most)


@fault(TagMemory, StackMemory, GroupedMemory)
def there_is_always_room(m, outer, inner):
    m.d.comb += outer.found.payload.room.eq(1)
