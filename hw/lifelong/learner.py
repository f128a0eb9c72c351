"""The learner: keeps the ledger of node states, and turns each scan into changes."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out

from artchip.hw.image import Image
from artchip.hw.lifelong import layouts
from artchip.hw.lifelong.census import Census
from artchip.hw.lifelong.judge import JUDGE_DELAY, PLAN, Judge
from artchip.hw.lifelong.layouts import STATE
from artchip.hw.lifelong.radius_tracker import RadiusTracker
from artchip.hw.opcodes import Status
from artchip.hw.pipeline import Taps, delayed, flow, named, register, selected
from artchip.hw.spec import CoreSpec
from artchip.model.lifelong.state import (
    CLOCK_BITS,
    DITHER_BITS,
    NEWBORN,
    NODE_BITS,
    REPLACEMENT_WORTH,
    alarm_rate,
)

POSTINGS = 4  # a cycle each for the node under the hand, Q, P and the new node
STEPS = 3  # at most: the new node, Q and P
TALLY_CYCLES = 3  # to count one node


def lesson_signature(spec: CoreSpec) -> wiring.Signature:
    """The controller's side of the learner.

    A `refused` LEARN changes nothing. `again` asks for another scan, and `verdict` ends the LEARN.
    `tracking` offers `new_radius` for two cycles, and `tracked` is the second.
    """
    verdict = data.StructLayout({"status": Status, "number": spec.number_bits})
    return wiring.Signature(
        {
            "refused": Out(1),
            "again": In(1),
            "verdict": In(stream.Signature(verdict)),
            "radius": Out(spec.overlap_bits),
            "new_radius": In(spec.overlap_bits + 1),
            "tracking": In(1),
            "tracked": In(1),
            "state": In(CLOCK_BITS + spec.number_bits),
            "new_state": Out(flow(CLOCK_BITS + spec.number_bits)),
            "node_state": In(NODE_BITS),
        }
    )


def raised(value: Value, step: Any) -> Value:
    """The sum, or all ones if that overflows."""
    total = value + step
    return Mux(total[len(value) :].any(), -1, total)


def lowered(value: Value, step: Any) -> Value:
    total = value - step
    return Mux(total[-1], 0, total)


class Learner(wiring.Component):
    """Looks up the node under the hand during the scan, and P and Q after it.

    Until its plan is made a reset drops the LEARN, and from then on nothing takes a reset. The
    census is only a cache: after any change from outside, the next LEARN counts the nodes again.

    Members
    -------
    lesson : In(lesson_signature)
    label, count : In
        The sample's class, and the number of nodes.
    scans : In(stream(0))
        A LEARN's scan starts when this is taken.
    donor, finds, posted
        To the ranker, and back. `donor` follows the start of a scan by three cycles.
    steps, dither, reading
        To the updater, and back. The first step follows `finds` by JUDGE_DELAY + 1 cycles, and the
        verdict waits until the last has reached the mover.
    grown : Out(1)
        There is one more node.
    peek, entry : In(flow(number)), Out(entry)
        Reads the ledger in two cycles. The entry stays until the next `peek` or LEARN.
    store, moves : In(flow(posting)), In(1)
        Writes it. With `moves`, `entry` is written.
    edited : In(1)
        The nodes have been changed from outside.
    busy : Out(1)
    """

    def __init__(self, spec: CoreSpec, image: Image) -> None:
        self._spec, self._image = spec, image
        self._judge, self._census = Judge(spec), Census(spec)
        self._cursor = register(spec.number_bits, "cursor")  # the hand, until the plan is made
        self._hand = register(spec.number_bits, "hand", image.state >> CLOCK_BITS)
        self._plan, self._place = register(PLAN, "plan"), register(spec.number_bits, "place")
        self._visited = register(layouts.entry(spec), "visited")
        self._own, self._rival = register(STATE, "own"), register(STATE, "rival")
        super().__init__(
            {
                "lesson": In(lesson_signature(spec)),
                "label": In(spec.label_bits),
                "count": In(spec.count_bits),
                "scans": In(stream.Signature(0)),
                "donor": Out(spec.label_bits),
                "finds": In(flow(layouts.finds(spec))),
                "posted": Out(flow(layouts.posting(spec))),
                "steps": Out(stream.Signature(layouts.step(spec))),
                "dither": Out(DITHER_BITS),
                "peek": In(flow(spec.number_bits)),
                "entry": Out(layouts.entry(spec)),
                "store": In(flow(layouts.posting(spec))),
                **dict.fromkeys(("reading", "moves", "edited"), In(1)),
                **dict.fromkeys(("grown", "busy"), Out(1)),
            }
        )

    @staticmethod
    def recount_cycles(spec: CoreSpec) -> int:
        return (1 << spec.label_bits) + TALLY_CYCLES * spec.capacity + 4

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        judge, lesson, finds = self._judge, self.lesson, self.finds.payload
        m.submodules.judge, m.submodules.census = judge, self._census
        # Three timelines: from the start of the scan, from its end, and from the plan.
        begun = Taps(m, self.scans.valid & self.scans.ready, "begun", reset=True)
        found = Taps(m, self.finds.valid, "found", reset=True)
        judged = found[JUDGE_DELAY]
        retries = named(m, judged & ~lesson.refused & judge.plan.retries, "retries")
        decides = named(m, judged & ~lesson.refused & ~judge.plan.retries, "decides")
        planned = Taps(m, delayed(m, decides, name="decided"), "planned")

        tally = self._walk(m, begun[0], retries, planned[0])
        self._look_up(m, begun, found, tally)
        m.d.comb += [
            judge.finds.eq(finds),
            judge.hand.eq(self._cursor),
            judge.room.eq(delayed(m, self.count != self._spec.capacity, name="room")),
            judge.crowded.eq(delayed(m, self._census.crowded, name="crowded")),
            judge.own_donor.eq(delayed(m, self.donor == self.label, name="own_donor")),
            judge.own.eq(self._own),
            judge.rival.eq(self._rival),
            self.donor.eq(self._visited.label),
            self.entry.eq(self._visited),
            lesson.node_state.eq(self._visited.state),
        ]
        with m.If(judged):
            taken = Mux(judge.room, self.count, finds.victim.number)
            place = Mux(judge.plan.ousts, finds.rival.number, taken)
            m.d.sync += [self._plan.eq(judge.plan), self._place.eq(place)]

        self._post(m, planned)
        self._count(m, planned)
        self._track(m, planned)
        self._step(m, decides)
        self._conclude(m, judged, planned)
        return m

    def _walk(self, m: Module, begins: Value, retries: Value, planned: Value) -> Taps:
        """Move the cursor and the hand, and recount the classes. Returns each node's timeline."""
        cursor, census, lesson = self._cursor, self._census, self.lesson
        stale, retrying, starts = register(1, "stale", 1), Signal(), Signal()
        tally = Taps(m, starts, "tally", reset=True)
        counted, counting = tally[TALLY_CYCLES - 1], tally[TALLY_CYCLES] | tally[TALLY_CYCLES + 1]
        last = delayed(m, cursor + 1 == self.count, name="last")
        following = Mux(last, 0, cursor + 1)
        with m.FSM(name="recount"):
            with m.State("IDLE"):
                m.d.comb += self.scans.ready.eq(~stale)
                with m.If(self.scans.valid & stale):
                    m.next = "WIPE"
            with m.State("WIPE"):
                m.d.comb += census.wipe.eq(1)
                m.d.sync += cursor.eq(0)
                with m.If(census.wiped):
                    m.next = "TALLY"
            with m.State("TALLY"):
                m.d.comb += starts.eq(self.count.any())
                m.next = "COUNTING"
            with m.State("COUNTING"):
                with m.If(counted):
                    m.d.sync += cursor.eq(following)
                    m.next = "TALLY"
                with m.If(~self.count.any() | (counted & last)):
                    m.next = "SETTLE"
            with m.State("SETTLE"), m.If(~counting):
                m.d.sync += stale.eq(0)
                m.next = "IDLE"
        with m.If(self.edited):
            m.d.sync += stale.eq(1)

        m.d.comb += lesson.again.eq(retrying)
        with m.If(retries):
            m.d.sync += [retrying.eq(1), cursor.eq(following)]
        with m.If(begins):
            m.d.sync += [retrying.eq(0), cursor.eq(Mux(retrying, cursor, self._hand))]
        with m.If(planned & self._plan.moves_hand):
            m.d.sync += self._hand.eq(following)
        with m.If(lesson.new_state.valid):
            m.d.sync += self._hand.eq(lesson.new_state.payload[CLOCK_BITS:])
        return tally

    def _look_up(self, m: Module, begun: Taps, found: Taps, tally: Taps) -> None:
        """Read the ledger and the census."""
        spec, image, finds, judge = self._spec, self._image, self.finds.payload, self._judge
        m.submodules.ledger = ledger = memory.Memory(
            shape=layouts.entry(spec).size,
            depth=1 << spec.number_bits,
            init=(image.states | image.labels << NODE_BITS).tolist(),
            attrs={"no_rw_check": 1},  # what is read during a posting is not used
        )
        read, write, census = ledger.read_port(), ledger.write_port(), self._census
        m.d.comb += [
            write.en.eq(self.posted.valid),
            write.addr.eq(self.posted.payload.number),
            write.data.eq(self.posted.payload.entry),
            read.addr.eq(Mux(self.peek.valid, self.peek.payload, self._cursor)),
            census.label.eq(self.label),
            census.up.eq(tally[2]),
        ]
        with m.If(found[0] | found[1]):
            m.d.comb += read.addr.eq(Mux(found[0], finds.own.number, finds.rival.number))
        with m.If(begun[3] | tally[2]):
            m.d.comb += census.label.eq(self.donor)
        with m.If(found[0]):
            m.d.comb += census.label.eq(finds.rival.label)

        visits = delayed(m, begun[1] | tally[0] | self.peek.valid, name="visits")
        for held, value, when in (
            (self._visited, read.data, visits),
            (self._own, read.data, found[1]),
            (self._rival, read.data, found[2]),
            (judge.own_class, census.standing, begun[4]),
            (judge.donor_class, census.standing, begun[5]),
            (judge.rival_class, census.standing, found[2]),
        ):
            with m.If(when):
                m.d.sync += held.eq(value)

    def _post(self, m: Module, planned: Taps) -> None:
        """Write the ledger. The new node comes last, as it may take the place of Q or P."""
        spec, plan, finds, own, rival = (
            self._spec,
            self._plan,
            self.finds.payload,
            self._own,
            self._rival,
        )
        names = "for_visited", "for_rival", "for_own", "for_new"
        postings = hand, q, p, new = [Signal(layouts.posting(spec), name=name) for name in names]
        older, attracted = own.age + 1, plan.right | plan.near
        m.d.comb += [
            hand.number.eq(Mux(planned[0], self._cursor, self.store.payload.number)),
            hand.entry.eq(Mux(planned[0] | self.moves, self._visited, self.store.payload.entry)),
            q.number.eq(finds.rival.number),
            q.entry.eq(Cat(rival, finds.rival.label)),
            q.entry.state.credit.eq(
                lowered(rival.credit, Mux(plan.charges, Mux(plan.doubly, 2, 1), 0))
            ),
            q.entry.state.trust.eq(rival.trust - plan.distrusts),
            p.number.eq(finds.own.number),
            p.entry.label.eq(self.label),
            p.entry.state.age.eq(Cat(older[: len(own.age) - 1], older[-2] | own.age[-1])),
            p.entry.state.worth.eq(raised(own.worth, Mux(plan.right, Mux(plan.near, 2, 1), 0))),
            p.entry.state.credit.eq(raised(own.credit, 2)),
            p.entry.state.trust.eq(raised(own.trust, plan.right)),
            new.number.eq(self._place),
            new.entry.eq(Cat(STATE.const(NEWBORN._asdict()), self.label)),
            new.entry.state.worth.eq(Mux(plan.commits, NEWBORN.worth, REPLACEMENT_WORTH)),
        ]
        with m.If(planned[0]):
            m.d.comb += hand.entry.state.worth.eq(lowered(self._visited.state.worth, 1))
        turns = Cat(planned[0] | self.store.valid, planned[1], planned[2], planned[3])
        due = Cat(plan.ages | ~planned[0], plan.charges | plan.distrusts, attracted, plan.makes)
        posting = selected(turns, [posting.as_value() for posting in postings])
        m.d.comb += [
            self.posted.valid.eq(delayed(m, (turns & due).any(), name="posts")),
            self.posted.payload.eq(delayed(m, posting, name="posting")),
        ]

    def _count(self, m: Module, planned: Taps) -> None:
        """Keep the census. A class that gives up a node for its own sample keeps its count."""
        census, plan = self._census, self._plan
        changes = plan.makes & ~(plan.takes & self._judge.own_donor)
        m.d.comb += self.grown.eq(planned[1] & plan.commits)
        with m.If(planned[0]):
            loser = Mux(plan.ousts, self.finds.payload.rival.label, self.donor)
            m.d.comb += [census.label.eq(loser), census.down.eq(changes & ~plan.commits)]
        with m.If(planned[1]):
            m.d.comb += census.up.eq(changes)

    def _track(self, m: Module, planned: Taps) -> None:
        spec, lesson, finds = self._spec, self.lesson, self.finds.payload
        m.submodules.tracker = tracker = RadiusTracker(spec.overlap_bits, alarm_rate(spec.format))
        clock = register(CLOCK_BITS, "clock", self._image.state % (1 << CLOCK_BITS))
        m.d.comb += [
            tracker.radius.eq(lesson.radius),
            tracker.clock.eq(clock),
            tracker.distance.eq(Mux(self._judge.right, finds.own.distance, finds.rival.distance)),
            lesson.new_radius.eq(tracker.new_radius),
            lesson.tracking.eq(planned[0] | planned[1]),
            lesson.tracked.eq(planned[1] & ~finds.own.absent),
            lesson.state.eq(Cat(clock, self._hand)),
        ]
        with m.If(lesson.tracked):
            m.d.sync += clock.eq(tracker.new_clock)
        with m.If(lesson.new_state.valid):
            m.d.sync += clock.eq(lesson.new_state.payload)

    def _step(self, m: Module, decides: Value) -> None:
        """Offer the steps. The new node comes first, as it starts from P as P was."""
        plan, finds, step = self._plan, self.finds.payload, self.steps.payload
        pending, decided = register(STEPS, "pending"), self._judge.plan
        m.d.comb += [
            self.steps.valid.eq(pending.any()),
            self.dither.eq(self._own.age[:DITHER_BITS][::-1]),
            step.source.eq(Mux(pending[0] & ~plan.splits, self._place, finds.own.number)),
        ]
        with m.If(pending[0]):
            inward = Mux(plan.splits, Mux(plan.wide, 2, 1), 0)
            m.d.comb += [step.number.eq(self._place), step.outward.eq(plan.splits)]
            m.d.comb += step.inward.eq(inward)
        with m.Elif(pending[1]):
            m.d.comb += [
                step.source.eq(finds.rival.number),
                step.number.eq(finds.rival.number),
                step.outward.eq(plan.rival_pace),
                step.inward.eq(plan.rival_pace + 1),
                step.repels.eq(1),
            ]
        with m.Else():
            m.d.comb += [
                step.number.eq(finds.own.number),
                step.outward.eq(plan.own_pace),
                step.inward.eq(plan.own_pace + Mux(plan.near, 2, 4)),
            ]
        with m.If(decides):
            m.d.sync += pending.eq(Cat(decided.makes, decided.repels, decided.attracts))
        with m.Elif(self.steps.ready):
            m.d.sync += pending.eq(pending & pending - 1)

    def _conclude(self, m: Module, judged: Value, planned: Taps) -> None:
        plan, verdict = self._plan, self.lesson.verdict
        posting = Cat(planned[cycle] for cycle in range(POSTINGS + 1)).any()
        # A reset must drop the verdict, though the changes go on.
        owed, moving = Signal(), self.steps.valid | self.reading
        with m.If(judged & (self.lesson.refused | ~self._judge.plan.retries)):
            m.d.sync += owed.eq(1)
        with m.If(verdict.valid & verdict.ready):
            m.d.sync += owed.eq(0)
        early = Cat(planned[cycle] for cycle in range(POSTINGS - 1)).any()
        made = Mux(plan.commits, Status.COMMITTED, Status.REPLACED)
        m.d.comb += [
            verdict.valid.eq(owed & ~early & ~moving),
            verdict.payload.status.eq(Mux(plan.makes, made, Status.UPDATED)),
            verdict.payload.number.eq(Mux(plan.makes, self._place, self.finds.payload.own.number)),
            self.busy.eq(posting | self.steps.valid),
        ]
