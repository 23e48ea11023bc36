"""The cell stage of one band, joined up."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lqpkit_hw.beats import code_layout, flow, result_layout
from lqpkit_hw.buffers import CreditFifo
from lqpkit_hw.cells.engine import EngineChain
from lqpkit_hw.cells.normalizer import Normalizer, cell_total
from lqpkit_hw.cells.parts import split
from lqpkit_hw.cells.plan import CellPlan
from lqpkit_hw.cells.reader import PageReader
from lqpkit_hw.cells.ring import SIZES, RingWriter
from lqpkit_hw.cells.scanner import Scanner
from lqpkit_hw.cells.sequencer import Sequencer
from lqpkit_hw.cells.transposer import Transposer
from lqpkit_hw.pipeline import delayed, delayed_beat

QUEUE_BITS = 72  # two block RAMs


class CellStage(wiring.Component):
    """Codes in, a beat a clock, and cells out in raster order, as `CellFormat` lays them out.

    room:   beats may arrive up to `in_flight` clocks after it was last high.
    sizes:  of each slot's frame at this band's octave, from its first beat until its end has left.
    o:      each frame ends with a beat that is not `present`.
    """

    def __init__(self, plan: CellPlan, in_flight: int) -> None:
        self._plan, self._in_flight = plan, in_flight
        super().__init__(
            {
                "i": In(flow(code_layout(plan.feature, plan.lanes))),
                "room": Out(1),
                "sizes": In(SIZES),
                "o": Out(stream.Signature(result_layout(plan.beat_bins * plan.field_bits))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan = Module(), self._plan
        m.submodules.writer = writer = RingWriter(plan, self._in_flight)
        m.submodules.sequencer = sequencer = Sequencer(plan)
        m.submodules.scanner = scanner = Scanner(plan)
        m.submodules.engines = engines = EngineChain(plan)
        m.submodules.transposer = transposer = Transposer(plan, engines.latency)
        m.submodules.reader = reader = PageReader(plan)
        wiring.connect(m, wiring.flipped(self.i), writer.i)
        wiring.connect(m, writer.arrivals, sequencer.arrivals)
        wiring.connect(m, sequencer.jobs, scanner.jobs)
        wiring.connect(m, sequencer.orders, reader.orders)
        sizes = self._usable_sizes(m)
        m.d.comb += [
            self.room.eq(writer.room),
            writer.sizes.eq(sizes),
            writer.release.eq(delayed(m, scanner.release, 1, "release", reset=True)),
            sequencer.sizes.eq(sizes),
            scanner.page_freed.eq(delayed(m, reader.freed, 1, "freed", reset=True)),
            engines.write.eq(writer.write),
            engines.step.eq(scanner.step),
            engines.drain.eq(scanner.drain),
            transposer.drain.eq(scanner.drain),
            transposer.cells.eq(engines.cells),
            reader.filled.eq(transposer.filled),
        ]
        self._send(m, reader, *self._values(m, reader, transposer, sizes))
        return m

    def _usable_sizes(self, m: Module) -> Any:
        """The sizes, a clock later, with no height if a frame has no cell or cannot be stored."""
        plan, usable = self._plan, Signal(SIZES)
        for given, kept in zip(self.sizes, usable, strict=True):
            tests = (
                given.width >= plan.size,
                given.height >= plan.size,
                given.width <= plan.max_width,
            )
            passed, size = delayed(m, Cat(tests), 1, "size_tests"), delayed(m, given, 1, "size")
            m.d.comb += [
                kept.width.eq(size.width),
                kept.height.eq(Mux(passed.all(), size.height, 0)),
            ]
        return usable

    def _values(
        self, m: Module, reader: PageReader, transposer: Transposer, sizes: Any
    ) -> tuple[Any, int]:
        """The values of the reader's beats, and the clocks that they take."""
        plan = self._plan
        if plan.grid.normalize == "none":
            m.d.comb += transposer.place.eq(reader.place)
            return transposer.bins, transposer.latency
        total, clocks = cell_total(m, plan, sizes, reader.o)
        m.submodules.normalizer = normalizer = Normalizer(
            plan.beat_bins, plan.vote_bits, len(total)
        )
        m.d.comb += [
            transposer.place.eq(delayed(m, reader.place, clocks - transposer.latency, "place")),
            normalizer.votes.eq(transposer.bins),
            normalizer.total.eq(total),
        ]
        return normalizer.values, clocks + normalizer.latency

    def _send(self, m: Module, reader: PageReader, values: Any, clocks: int) -> None:
        plan = self._plan
        valid, marks = delayed_beat(m, reader.o.valid, reader.o.p, clocks, "marks")
        beat = Cat(marks.row_end, marks.frame_end, values)
        # Narrow queues in step, each with its own control, have no enable with hundreds of loads.
        queues: list[CreditFifo] = []
        for low in range(0, len(beat), QUEUE_BITS):
            part = beat[low : low + QUEUE_BITS]
            queue = CreditFifo(len(part), 1 + reader.latency + clocks)
            m.submodules[f"queue{len(queues)}"] = queue
            m.d.comb += [queue.i.valid.eq(valid), queue.i.p.eq(part)]
            m.d.comb += queue.o.ready.eq(self.o.ready)
            queues.append(queue)
        head, result = Cat(queue.o.p for queue in queues), self.o.p
        fields = split(result.data, plan.beat_bins), split(head[2:], plan.beat_bins)
        m.d.comb += [
            reader.proceed.eq(delayed(m, queues[0].room, 1, "proceed")),
            self.o.valid.eq(queues[0].o.valid),
            Cat(result.row_end, result.frame_end).eq(head[:2]),
            result.present.eq(~head[1]),
            *(field.eq(value) for field, value in zip(*fields, strict=True)),
        ]
