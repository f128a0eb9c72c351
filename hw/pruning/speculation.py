"""The pruned core's dispatcher: scans run ahead on a guess, and are repeated if it was wrong.

Classifying guesses that the winner lies within a short reach. No skipped node can beat a point at
exactly that distance, so a winner that does is certain; otherwise every row is scanned.

Learning guesses that the samples still ahead in the queue change nothing that matters to this one.
Only nodes that pass vigilance matter, and learning never raises an overlap. If a sample changed a
node at distance d, then that node can pass only for samples within M · ONE − R + d of it.
"""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In

from artchip.hw import layouts
from artchip.hw.choice import Comparator, choice_key
from artchip.hw.commands import Op, Status, command_layout
from artchip.hw.dispatcher import dispatcher_ports
from artchip.hw.min_accumulator import MinAccumulator, accumulator_delay
from artchip.hw.parts import complement_coded
from artchip.hw.pipeline import delayed, flow, less, named, queue, register
from artchip.hw.spec import CoreSpec
from artchip.hw.vigilance import first_query

WINDOW = 8  # commands in flight
LEARN_WINDOW = 4  # fewer for learning: each sample ahead is another chance of a stale scan
_FINE = 7  # a hit shrinks the reach by 2^-7 and a miss grows it by half: about 1 in 50 misses


class SpeculativeDispatcher(wiring.Component):
    """Overlaps a run of classifications, or a run of learning. Other commands run alone.

    The controller sees only winners that a full, up-to-date scan would have given.
    """

    def __init__(self, spec: CoreSpec) -> None:
        self._spec = spec
        self._everywhere = spec.format.input_norm + 1  # a reach that skips no row
        super().__init__(dispatcher_ports(spec) | {"open_rows": In(flow(spec.row_bits))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        spec, work = self._spec, self.work
        # The next request, and whether it repeats a scan for the oldest command.
        request, repeat = register(layouts.request(spec), "request"), register(1, "repeat")
        m.d.comb += self.requests.payload.eq(request)
        with m.If(self.requests.ready):
            m.d.sync += self.requests.valid.eq(0)

        scans = self._certify(m, repeat)
        reach = self._adapt(m, scans)
        redo = Signal()
        held, launched = self._launch(m, blocked=self.requests.valid | redo | work.again.valid)
        job = work.job
        stale = self._staleness(m, held, launched) if spec.learning else (0, 1)
        self._deliver(m, scans, stale, redo)

        def prepare(command: Any, query: Any, reach: Any) -> None:
            m.d.sync += [request.sample.eq(command.data), request.reach.eq(reach)]
            m.d.sync += request.query.eq(0)
            if spec.learning:
                with m.If(command.op == Op.LEARN):
                    m.d.sync += [
                        request.query.eq(query),
                        request.reach.eq(self._everywhere - query.threshold),
                    ]

        scanning = Signal()
        m.d.comb += scanning.eq(self._scans(held.op))
        with m.If(~self.requests.valid):
            m.d.comb += work.again.ready.eq(1)
            m.d.sync += repeat.eq(redo | work.again.valid)
            with m.If(redo | work.again.valid):
                # The controller's query is the first one until it has seen a winner.
                prepare(job, work.again.payload, self._everywhere)
                m.d.sync += [self.requests.valid.eq(1), redo.eq(0)]
            with m.Else():
                first = first_query(m, spec, held.label, work.vigilance)
                prepare(held, first, reach)
                m.d.sync += self.requests.valid.eq(launched & scanning)
        return m

    def _scans(self, op: Value) -> Value:
        return (op == Op.CLASSIFY) | ((op == Op.LEARN) & self._spec.learning)

    def _launch(self, m: Module, blocked: Value) -> tuple[Any, Value]:
        """Queue commands for the controller. Returns the newest, and a pulse as it is queued."""
        layout, work = command_layout(self._spec), self.work
        held, full = register(layout, "held"), Signal()
        joins, learns = register(1, "joins"), register(1, "learns")
        m.d.comb += self.command.ready.eq(self.open & ~full)
        with m.If(self.command.ready & self.command.valid):
            op = self.command.payload.op
            m.d.sync += [
                held.eq(self.command.payload),
                full.eq(1),
                learns.eq(op == Op.LEARN),
                joins.eq(self._scans(op) & (op == held.op)),
            ]

        in_flight = Signal(WINDOW)
        crowded = Mux(learns, in_flight[LEARN_WINDOW - 1], in_flight[-1])
        launched = named(m, full & ~blocked & ~Mux(joins, crowded, in_flight[0]), "launched")
        retired = delayed(m, work.finished, name="retired", reset=True)
        with m.If(launched & ~retired):
            m.d.sync += in_flight.eq(in_flight << 1 | 1)
        with m.Elif(retired & ~launched):
            m.d.sync += in_flight.eq(in_flight >> 1)
        with m.If(launched):
            m.d.sync += full.eq(0)

        arrivals, jobs = queue(m, layout, WINDOW, "jobs")
        oldest = register(layout, "oldest")
        m.d.comb += [
            arrivals.valid.eq(launched),
            arrivals.payload.eq(held),
            jobs.ready.eq(~work.classify & (~work.other | work.finished)),
            work.job.eq(oldest),
        ]
        with m.If(work.finished):
            m.d.sync += [work.classify.eq(0), work.other.eq(0)]
        with m.If(jobs.valid & jobs.ready):
            classify = jobs.payload.op == Op.CLASSIFY
            m.d.sync += [
                oldest.eq(jobs.payload),
                work.classify.eq(classify),
                work.other.eq(~classify),
            ]
        return held, launched

    def _certify(self, m: Module, repeat: Value) -> Any:
        """Each winner, with its kind of scan and whether it beats every skipped node."""
        spec, request = self._spec, self.requests.payload
        note = data.StructLayout({"reach": spec.threshold_bits, "learn": 1, "repeat": 1})
        arrivals, notes = queue(m, note, WINDOW, "notes")
        m.d.comb += [
            arrivals.valid.eq(self.requests.valid & self.requests.ready),
            arrivals.payload.reach.eq(request.reach),
            arrivals.payload.learn.eq(request.query.learn),
            arrivals.payload.repeat.eq(repeat),
            notes.ready.eq(self.winners.valid),
        ]
        winner = register(layouts.winner(spec), "winner")
        m.d.sync += winner.eq(self.winners.payload)
        if spec.learning:
            named_rows, open_rows = queue(m, data.ArrayLayout(spec.row_bits, 1), WINDOW, "open")
            m.d.comb += [
                named_rows.valid.eq(self.open_rows.valid),
                named_rows.payload.eq(self.open_rows.payload),
                open_rows.ready.eq(self.winners.valid),
            ]
            m.d.sync += winner.open_row.eq(open_rows.payload)

        norm, reach = Const(spec.format.input_norm, spec.norm_bits), notes.payload.reach
        m.submodules.compare = compare = Comparator(spec, ordered=True)
        m.d.sync += [
            compare.a.valid.eq(reach != self._everywhere),
            compare.a.payload.overlap.eq(norm - reach),
            compare.a.payload.key.eq(choice_key(spec, norm, reach)),
        ]
        m.d.comb += [compare.b.valid.eq(winner.found), compare.b.payload.eq(winner.node)]

        layout = {"winner": layouts.winner(spec), "learn": 1, "repeat": 1, "certain": 1}
        scans = flow(data.StructLayout(layout)).create(path=("scans",))
        m.d.comb += [
            scans.valid.eq(delayed(m, self.winners.valid, 3, "scanned", reset=True)),
            scans.payload.winner.eq(delayed(m, winner, 2, "certified")),
            scans.payload.learn.eq(delayed(m, notes.payload.learn, 3, "learn")),
            scans.payload.repeat.eq(delayed(m, notes.payload.repeat, 3, "repeat")),
            scans.payload.certain.eq(delayed(m, ~compare.a_wins, name="certain")),
        ]
        return scans

    def _adapt(self, m: Module, scans: Any) -> Value:
        """The reach for the next classification."""
        start = (self._spec.format.input_norm // 64 + 1) << _FINE
        fine = Signal(self._spec.threshold_bits + 1 + _FINE, init=start)
        beyond = fine[_FINE:] >= self._spec.format.input_norm
        guessed = scans.valid & ~scans.payload.repeat & ~scans.payload.learn
        with m.If(guessed & scans.payload.certain):
            m.d.sync += fine.eq(fine - (fine >> _FINE))
        with m.Elif(guessed & ~beyond):
            m.d.sync += fine.eq(fine + (fine >> 1))
        return delayed(m, Mux(beyond, self._everywhere, fine[_FINE:] + 1), name="reach")

    def _staleness(self, m: Module, held: Any, launched: Value) -> tuple[Value, Value]:
        """Whether the oldest sample's first scan may be out of date, and whether that is known."""
        spec, work = self._spec, self.work
        layout = data.ArrayLayout(spec.overlap_bits, LEARN_WINDOW - 1)
        arrivals, distances = queue(m, layout, LEARN_WINDOW, "distances")
        learning = named(m, launched & (held.op == Op.LEARN), "learning")
        m.d.comb += arrivals.valid.eq(
            delayed(m, learning, accumulator_delay(spec), "measuring", reset=True)
        )
        sample = later = held.data[: spec.sample_bits]
        for age in range(LEARN_WINDOW - 1):
            earlier = register(spec.sample_bits, f"earlier{age}")
            with m.If(learning):
                m.d.sync += earlier.eq(later)
            m.submodules[f"accumulator{age}"] = accumulator = MinAccumulator(spec)
            m.d.comb += [
                accumulator.inputs.eq(complement_coded(spec, sample)),
                accumulator.weights.eq(complement_coded(spec, earlier)),
                arrivals.payload[age].eq(accumulator.distance),
            ]
            later = earlier

        moved = register(spec.norm_bits, "moved")
        with m.If(work.winners.valid & work.winners.ready):
            m.d.sync += moved.eq(work.winners.payload.node.distance)
        slack = delayed(m, (self._everywhere - work.vigilance)[: spec.threshold_bits], name="slack")
        widened = delayed(m, Mux(moved == 0, 0, slack + moved), name="widened")
        limit = Mux(work.status == Status.UPDATED, widened, 0)
        limit = Mux(work.status == Status.COMMITTED, slack, limit)

        learned = work.finished & (work.job.op == Op.LEARN)
        learned = delayed(m, learned, name="learned", reset=True)
        limits = [register(limit.shape(), f"limit{age}") for age in range(LEARN_WINDOW - 1)]
        with m.If(learned):
            m.d.sync += [old.eq(new) for old, new in zip(limits, [limit, *limits], strict=False)]
        m.d.comb += distances.ready.eq(learned)
        near = Cat(less(distances.payload[age], limit) for age, limit in enumerate(limits))
        known = distances.valid & ~learned & ~work.finished
        return delayed(m, near.any(), name="stale"), delayed(m, known, name="known", reset=True)

    def _deliver(self, m: Module, scans: Any, staleness: Any, redo: Any) -> None:
        """Give the controller the oldest command's winners, replacing a doubtful first one."""
        spec, work, winners = self._spec, self.work, self.work.winners
        arrivals, firsts = queue(m, scans.payload.shape(), WINDOW, "firsts")
        m.d.comb += [
            arrivals.valid.eq(scans.valid & ~scans.payload.repeat),
            arrivals.payload.eq(scans.payload),
        ]
        stale, known = staleness
        doubtful = Mux(work.classify, ~firsts.payload.certain, stale)

        winner, taken = register(layouts.winner(spec), "delivered"), Signal()
        m.d.comb += [
            winners.payload.eq(winner),
            firsts.ready.eq(~taken & (work.classify | (work.other & known))),
        ]
        with m.If(winners.ready):
            m.d.sync += winners.valid.eq(0)
        with m.If(~taken):
            m.d.sync += winner.eq(firsts.payload.winner)
        with m.If(firsts.valid & firsts.ready):
            m.d.sync += [taken.eq(1), winners.valid.eq(~doubtful), redo.eq(doubtful)]
        with m.If(scans.valid & scans.payload.repeat):
            m.d.sync += [winner.eq(scans.payload.winner), winners.valid.eq(1)]
        with m.If(work.finished):
            m.d.sync += taken.eq(0)
