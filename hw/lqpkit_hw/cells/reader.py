"""Names the beats of finished pages in raster order."""

from amaranth.hdl import Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lqpkit_hw.beats import SLOTS, flow
from lqpkit_hw.buffers import CreditFifo
from lqpkit_hw.cells.parts import stock, wrapped
from lqpkit_hw.cells.plan import CellPlan
from lqpkit_hw.cells.sequencer import order_layout
from lqpkit_hw.cells.transposer import place_layout
from lqpkit_hw.pipeline import data_register

# The beat that ends a frame carries nothing else.
CELL_MARKS = data.StructLayout({"cell_end": 1, "row_end": 1, "frame_end": 1})


class PageReader(wiring.Component):
    """A beat a clock while `proceed` is high, and one clock between pages.

    filled, freed:  pulses as pages are completed and sent.
    o, place:       a beat's marks and where its bins are, `latency` clocks after `proceed`.
    """

    latency = 1

    def __init__(self, plan: CellPlan) -> None:
        self._plan = plan
        super().__init__(
            {
                "orders": In(flow(order_layout(plan))),
                "filled": In(1),
                "freed": Out(1),
                "proceed": In(1),
                "o": Out(flow(CELL_MARKS)),
                "place": Out(place_layout(plan)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan = Module(), self._plan
        # Never full: each order is for a page, for the job that waits for one, or for a frame.
        m.submodules.orders = orders = CreditFifo(order_layout(plan), 0, plan.pages + 1 + SLOTS)
        wiring.connect(m, wiring.flipped(self.orders), orders.i)
        order, place = data_register(order_layout(plan), "order"), Signal(place_layout(plan))
        busy, opened = Signal(), Signal()
        page_ready = stock(m, "page_ready", 0, plan.pages, self.filled, opened)

        cell_end = place.beat == plan.cell_beats - 1
        page_end = cell_end & (place.engine == order.last)
        m.d.sync += [self.o.valid.eq(busy & self.proceed), self.freed.eq(0), self.place.eq(place)]
        m.d.sync += [
            self.o.p.cell_end.eq(cell_end & ~order.frame_end),
            self.o.p.row_end.eq(page_end & order.row_end | order.frame_end),
            self.o.p.frame_end.eq(order.frame_end),
        ]
        with m.If(~busy):
            m.d.comb += [
                orders.o.ready.eq(page_ready | orders.o.p.frame_end),
                opened.eq(orders.o.valid & page_ready & ~orders.o.p.frame_end),
            ]
            m.d.sync += [busy.eq(orders.o.valid & orders.o.ready), order.eq(orders.o.p)]
            m.d.sync += place.engine.eq(orders.o.p.first)
        with m.Elif(self.proceed & order.frame_end):
            m.d.sync += busy.eq(0)
        with m.Elif(self.proceed):
            slices = plan.drain_clocks // plan.beat_bins
            m.d.sync += [
                place.beat.eq(place.beat + 1),
                place.slice.eq(wrapped(place.slice, 1, slices)),
            ]
            with m.If(cell_end):
                m.d.sync += [place.beat.eq(0), place.slice.eq(0), place.engine.eq(place.engine + 1)]
            with m.If(page_end):
                m.d.sync += [busy.eq(0), self.freed.eq(1), place.page.eq(place.page + 1)]
        return m
