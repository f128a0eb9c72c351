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
from artchip.hw.choice import COMPARE_DELAY, Comparator, Order, choice_key
from artchip.hw.dispatcher import dispatcher_ports
from artchip.hw.min_accumulator import MinAccumulator, Part
from artchip.hw.opcodes import Op, Status
from artchip.hw.parts import complement_coded
from artchip.hw.pipeline import delayed, flow, less, named, queue, register, thermometer
from artchip.hw.spec import CoreSpec
from artchip.hw.vigilance import first_query

MOST_IN_FLIGHT = 8
_LEARNING = 4  # fewer for learning: each sample ahead is another chance of a stale scan
_FINE = 7  # a hit shrinks the reach by 2^-7 and a miss grows it by half: about 1 in 50 misses
_CERTIFY = 1 + COMPARE_DELAY
# A scan takes that much longer than a plain core's, and a register to launch, queue and deliver.
CHECK_DELAY = _CERTIFY + 3


class SpeculativeDispatcher(wiring.Component):
    """Overlaps a run of classifications, or a run of learning. Other commands run alone.

    The controller sees only winners that a full, up-to-date scan would have given.

    Members
    -------
    jobs, open, requests, winners, work
        As `Dispatcher`'s, with CHECK_DELAY more cycles a scan.
    open_rows : In(flow)
        For each scan, where a new node would best go.
    """

    def __init__(self, spec: CoreSpec) -> None:
        self._spec = spec
        self._everywhere = spec.format.input_norm + 1  # a reach that skips no row
        # The oldest command is a classification, and it is being retired.
        self._classifying, self._finished = Signal(name="classifying"), Signal(name="finished")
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
        job = work.jobs.payload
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
        layout, work = layouts.job(self._spec), self.work
        held, full = register(layout, "held"), Signal()
        joins, learns = register(1, "joins"), register(1, "learns")
        m.d.comb += self.jobs.ready.eq(self.open & ~full)
        with m.If(self.jobs.ready & self.jobs.valid):
            op = self.jobs.payload.op
            m.d.sync += [
                held.eq(self.jobs.payload),
                full.eq(1),
                learns.eq(op == Op.LEARN),
                joins.eq(self._scans(op) & (op == held.op)),
            ]

        launched, retired = Signal(), delayed(m, self._finished, name="retired", reset=True)
        in_flight = thermometer(m, MOST_IN_FLIGHT, launched, retired)
        crowded = Mux(learns, in_flight[_LEARNING - 1], in_flight[-1])
        m.d.comb += launched.eq(full & ~blocked & ~Mux(joins, crowded, in_flight[0]))
        with m.If(launched):
            m.d.sync += full.eq(0)

        arrivals, jobs = queue(m, layout, MOST_IN_FLIGHT, "jobs")
        oldest = register(layout, "oldest")
        m.d.comb += [
            arrivals.valid.eq(launched),
            arrivals.payload.eq(held),
            jobs.ready.eq(~self._classifying & (~work.jobs.valid | work.jobs.ready)),
            work.jobs.payload.eq(oldest),
        ]
        with m.If(self._finished):
            m.d.sync += [self._classifying.eq(0), work.jobs.valid.eq(0)]
        with m.If(jobs.valid & jobs.ready):
            classify = jobs.payload.op == Op.CLASSIFY
            m.d.sync += [
                oldest.eq(jobs.payload),
                self._classifying.eq(classify),
                work.jobs.valid.eq(~classify),
            ]
        return held, launched

    def _certify(self, m: Module, repeat: Value) -> Any:
        """Each winner, with its kind of scan and whether it beats every skipped node."""
        spec, request = self._spec, self.requests.payload
        kind = data.StructLayout({"reach": spec.threshold_bits, "learn": 1, "repeat": 1})
        arrivals, launches = queue(m, kind, MOST_IN_FLIGHT, "launches")
        m.d.comb += [
            arrivals.valid.eq(self.requests.valid & self.requests.ready),
            arrivals.payload.reach.eq(request.reach),
            arrivals.payload.learn.eq(request.query.learn),
            arrivals.payload.repeat.eq(repeat),
            launches.ready.eq(self.winners.valid),
        ]
        winner = register(layouts.winner(spec), "winner")
        m.d.sync += winner.eq(self.winners.payload)
        if spec.learning:
            named_rows, open_rows = queue(
                m, data.ArrayLayout(spec.row_bits, 1), MOST_IN_FLIGHT, "open"
            )
            m.d.comb += [
                named_rows.valid.eq(self.open_rows.valid),
                named_rows.payload.eq(self.open_rows.payload),
                open_rows.ready.eq(self.winners.valid),
            ]
            m.d.sync += winner.open_row.eq(open_rows.payload)

        norm, reach = Const(spec.format.input_norm, spec.norm_bits), launches.payload.reach
        m.submodules.compare = compare = Comparator(Order.of(spec), ordered=True)
        m.d.sync += [
            compare.a.valid.eq(reach != self._everywhere),
            compare.a.payload.overlap.eq(norm - reach),
            compare.a.payload.key.eq(choice_key(spec, norm, reach[: spec.overlap_bits])),
        ]
        m.d.comb += [compare.b.valid.eq(winner.found), compare.b.payload.eq(winner.node)]

        layout = {"winner": layouts.winner(spec), "learn": 1, "repeat": 1, "certain": 1}
        scans = flow(data.StructLayout(layout)).create(path=("scans",))
        m.d.comb += [
            scans.valid.eq(delayed(m, self.winners.valid, _CERTIFY, "scanned", reset=True)),
            scans.payload.winner.eq(delayed(m, winner, COMPARE_DELAY, "certified")),
            scans.payload.learn.eq(delayed(m, launches.payload.learn, _CERTIFY, "learn")),
            scans.payload.repeat.eq(delayed(m, launches.payload.repeat, _CERTIFY, "repeat")),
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
        layout = data.ArrayLayout(spec.overlap_bits, _LEARNING - 1)
        arrivals, distances = queue(m, layout, _LEARNING, "distances")
        learning = named(m, launched & (held.op == Op.LEARN), "learning")
        m.d.comb += arrivals.valid.eq(
            delayed(m, learning, Part.of(spec).sum_delay, "measuring", reset=True)
        )
        sample = later = held.data[: spec.sample_bits]
        for age in range(_LEARNING - 1):
            earlier = register(spec.sample_bits, f"earlier{age}")
            with m.If(learning):
                m.d.sync += earlier.eq(later)
            m.submodules[f"accumulator{age}"] = accumulator = MinAccumulator(
                Part.of(spec), spec.overlap_bits
            )
            m.d.comb += [
                accumulator.inputs.eq(complement_coded(spec.format, sample)),
                accumulator.weights.eq(complement_coded(spec.format, earlier)),
                arrivals.payload[age].eq(accumulator.distance),
            ]
            later = earlier

        moved = register(spec.overlap_bits, "moved")
        with m.If(work.searched.valid & work.searched.ready):
            m.d.sync += moved.eq(work.searched.payload.distance)
        allowed = delayed(
            m, (self._everywhere - work.vigilance)[: spec.threshold_bits], name="allowed"
        )
        widened = delayed(m, Mux(moved == 0, 0, allowed + moved), name="widened")
        limit = Mux(work.status == Status.UPDATED, widened, 0)
        limit = Mux(work.status == Status.COMMITTED, allowed, limit)

        learned = work.jobs.ready & (work.jobs.payload.op == Op.LEARN)
        learned = delayed(m, learned, name="learned", reset=True)
        limits = [register(limit.shape(), f"limit{age}") for age in range(_LEARNING - 1)]
        with m.If(learned):
            m.d.sync += [old.eq(new) for old, new in zip(limits, [limit, *limits], strict=False)]
        m.d.comb += distances.ready.eq(learned)
        near = Cat(less(distances.payload[age], limit) for age, limit in enumerate(limits))
        known = distances.valid & ~learned & ~work.jobs.ready
        return delayed(m, near.any(), name="stale"), delayed(m, known, name="known", reset=True)

    def _deliver(self, m: Module, scans: Any, staleness: Any, redo: Any) -> None:
        """Give the controller the oldest command's winners, redoing a first scan in doubt."""
        spec, work, offered = self._spec, self.work, Signal()
        arrivals, first_scans = queue(m, scans.payload.shape(), MOST_IN_FLIGHT, "first_scans")
        m.d.comb += [
            arrivals.valid.eq(scans.valid & ~scans.payload.repeat),
            arrivals.payload.eq(scans.payload),
        ]
        stale, known = staleness
        unsure = Mux(self._classifying, ~first_scans.payload.certain, stale)

        winner, taken = register(layouts.winner(spec), "delivered"), Signal()
        m.d.comb += [
            work.classified.payload.eq(winner),
            work.classified.valid.eq(offered & self._classifying),
            work.searched.payload.eq(winner),
            work.searched.valid.eq(offered & ~self._classifying),
            self._finished.eq(work.jobs.ready | (work.classified.valid & work.classified.ready)),
            first_scans.ready.eq(~taken & (self._classifying | (work.jobs.valid & known))),
        ]
        with m.If((self._classifying & work.classified.ready) | work.searched.ready):
            m.d.sync += offered.eq(0)
        with m.If(~taken):
            m.d.sync += winner.eq(first_scans.payload.winner)
        with m.If(first_scans.valid & first_scans.ready):
            m.d.sync += [taken.eq(1), offered.eq(~unsure), redo.eq(unsure)]
        with m.If(scans.valid & scans.payload.repeat):
            m.d.sync += [winner.eq(scans.payload.winner), offered.eq(1)]
        with m.If(self._finished):
            m.d.sync += taken.eq(0)
