"""From a parallel camera bus, on its own clock, to the core's video stream."""

from typing import Any

from amaranth.hdl import Cat, DomainRenamer, Module, Mux
from amaranth.lib import stream, wiring
from amaranth.lib.fifo import AsyncFIFO
from amaranth.lib.wiring import In, Out

from lqpkit.feature import Feature
from lqpkit_hw.beats import video_layout
from lqpkit_hw.pipeline import data_register, delayed
from lqpkit_hw.video import component_order


def camera_ports(feature: Feature) -> dict[str, wiring.Member]:
    return {"vsync": In(1), "de": In(1), "data": In(feature.channels * feature.pixel_bits)}


class CameraAdapter(wiring.Component):
    """Takes a pixel on each clock of `domain` with `de` high, and sends beats in `sync`.

    A line is one run of `de`. The first pixel at or after either edge of `vsync` starts a frame,
    so its polarity does not matter, and a frame-valid signal serves too.

    A camera cannot wait. When the queue of `depth` beats is full, the newest beat replaces the one
    before it and is marked `lost`; `overflow` pulses as such a beat leaves.

    Make `domain` reset-less. A reset then need not reach a camera clock that may be stopped, and
    what is queued when the core is reset is only more of the same video.
    """

    def __init__(self, feature: Feature, lanes: int, domain: str, depth: int = 512) -> None:
        self._lanes, self._domain, self._depth = lanes, domain, depth
        self._layout, self._order = video_layout(feature, lanes), component_order(feature)
        outputs = {"o": Out(stream.Signature(self._layout)), "overflow": Out(1)}
        super().__init__(camera_ports(feature) | outputs)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.queue = queue = AsyncFIFO(
            width=self._layout.size, depth=self._depth, w_domain=self._domain, r_domain="sync"
        )
        m.submodules.gather = DomainRenamer(self._domain)(self._gather(queue))
        beat = self._layout(queue.r_data)
        m.d.comb += [
            self.o.payload.eq(beat),
            self.o.p.lost.eq(beat.lost & ~beat.first),  # what was lost was the frame before's
            self.o.valid.eq(queue.r_rdy),
            queue.r_en.eq(self.o.ready),
        ]
        m.d.sync += self.overflow.eq(self.o.valid & self.o.ready & beat.lost)
        return m

    def _gather(self, queue: Any) -> Module:
        m = Module()
        # Two registers deep, to see a line's end coming.
        next_vsync, next_de = delayed(m, self.vsync, 1, "next_vsync"), delayed(m, self.de, 1, "de")
        vsync, de = delayed(m, next_vsync, 1, "vsync"), delayed(m, next_de, 1, "present")
        pixel = delayed(m, self.data, 2, "pixel")
        first, lane = data_register(1, "first"), data_register(range(max(2, self._lanes)), "lane")
        beat, complete = data_register(self._layout, "beat"), data_register(1, "complete")
        ends = ~next_de | (lane == self._lanes - 1)

        m.d.sync += [first.eq(first & ~de | next_vsync ^ vsync), complete.eq(de & ends)]
        with m.If(de):
            m.d.sync += [lane.eq(Mux(ends, 0, lane + 1)), beat.last.eq(~next_de)]
            with m.If(lane == 0):
                m.d.sync += [beat.first.eq(first), beat.data.eq(0), beat.filled.eq(0)]
            for index in range(self._lanes):
                with m.If(lane == index):
                    m.d.sync += Cat(beat.data[index][c] for c in self._order).eq(pixel)
                    m.d.sync += beat.filled[index].eq(1)

        offered, waiting = data_register(self._layout, "offered"), data_register(1, "waiting")
        stuck = waiting & ~queue.w_rdy
        m.d.sync += waiting.eq(complete | stuck)
        with m.If(complete):
            m.d.sync += [offered.eq(beat), offered.lost.eq(stuck)]
        m.d.comb += [queue.w_data.eq(offered), queue.w_en.eq(waiting)]
        return m
