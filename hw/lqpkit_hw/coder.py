"""The interface of a coder: patterns in, codes out, in order."""

from typing import Any

from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lqpkit.codebook import Band
from lqpkit_hw.beats import SLOTS, TABLE_WRITE, code_layout, flow, pattern_layout


class Coder(wiring.Component):
    """
    i, o:     one beat of codes for each beat of patterns, with the same marks.
    proceed:  the stages behind have room. A coder that stores beats sends none later than `latency`
              clocks after `proceed` was last high.
    room:     the source may go on. A coder of fixed `latency` just passes `proceed` on.
    write:    table words, numbered as in `band_images`, while the core holds no frame.
    failed:   a pulse on a frame's slot, before its last beat leaves, if its codes are not right.
    """

    latency: int

    def __init__(self, band: Band, lanes: int, **more_ports: Any) -> None:
        super().__init__(
            {
                "i": In(flow(pattern_layout(band.feature, lanes))),
                "o": Out(flow(code_layout(band.feature, lanes))),
                "proceed": In(1),
                "room": Out(1),
                "write": In(flow(TABLE_WRITE)),
                "failed": Out(SLOTS),
                **more_ports,
            }
        )
